# SPDX-License-Identifier: MIT
"""Runs one guest under gdb, or with a shell in place of its program."""

from pathlib import Path
from typing import Literal

from pinfold.backends.qemu import gdb, shell
from pinfold.boot.guest import Guest
from pinfold.cli.show import show_record
from pinfold.mechanisms.table import MECHANISMS
from pinfold.results.record import Verdict
from pinfold.spec.backend import Feature
from pinfold.spec.point import Point
from pinfold.support import console
from pinfold.support.errors import InputError, SetupError

How = Literal["gdb", "shell"]


def chosen(*, gdb: bool, shell: bool) -> How | None:
    """From a command's two flags."""
    if gdb and shell:
        raise InputError("--gdb and --shell cannot be combined. Give one of them")
    return "gdb" if gdb else "shell" if shell else None


def why_not(point: Point) -> str | None:
    """Return why the point can have neither a debugger nor a shell, in words that follow a flag."""
    if not point.offers(Feature.DEBUGGING):
        return f"works on QEMU, and not on {point.backend}. Use --backend qemu"
    return next(filter(None, (each.why_not_debuggable(point) for each in MECHANISMS)), None)


def check_debuggable(point: Point, how: How) -> None:
    """Quick, so that it can come before the build."""
    if reason := why_not(point):
        raise InputError(f"--{how} {reason}")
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
        show_record(record)
    elif record.verdict is not Verdict.PASS:
        console.err.print(console.printable(f"verdict: {record.verdict} ({record.reason})"))
    return record.verdict.exit_status
