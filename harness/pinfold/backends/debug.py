# SPDX-License-Identifier: MIT
"""Runs one guest under gdb, or with a shell in place of its program."""

from pathlib import Path
from typing import Literal

from pinfold import console
from pinfold.backends import gdb, shell
from pinfold.build.guest import Guest
from pinfold.errors import InputError, SetupError
from pinfold.record import Verdict
from pinfold.spec.point import Point

How = Literal["gdb", "shell"]


def chosen(*, gdb: bool, shell: bool) -> How | None:
    """From a command's two flags."""
    if gdb and shell:
        raise InputError("--gdb and --shell cannot be combined. Give one of them")
    return "gdb" if gdb else "shell" if shell else None


def check_debuggable(point: Point, how: How) -> None:
    """Quick, so that it can come before the build."""
    if point.backend == "gem5":
        raise InputError(f"--{how} works on QEMU, and not on gem5. Use --backend qemu")
    if point.monitored:
        raise InputError(
            f"--{how} cannot follow variants, which the monitor traces and moves. Leave "
            "--variants off, or run the monitor on the host: pinfold build --variants 2 names it"
        )
    if how == "gdb" and point.kernel_image:
        raise InputError("--gdb needs a vmlinux, which an image lacks. Use --kernel-tree")
    if how == "gdb":
        gdb.find_gdb(point.profile.architecture)


def debug(guest: Guest, how: How, *, logs: Path | None = None, trace: Path | None = None) -> int:
    """Uses the terminal. Returns the verdict's exit status, or 0 if gdb left before it had one."""
    check_debuggable(guest.point, how)
    if reason := guest.why_unsupported():
        raise SetupError(reason)
    record = gdb.run_guest(guest, logs, trace) if how == "gdb" else shell.run_guest(guest, logs)
    if record is None:
        console.err.print("The guest had not ended, so there is no verdict.")
        return 0
    if how == "gdb":
        from pinfold.show import show_record

        show_record(record)
    elif record.verdict is not Verdict.PASS:
        console.err.print(console.printable(f"verdict: {record.verdict} ({record.reason})"))
    return record.verdict.exit_status
