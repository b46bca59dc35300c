# SPDX-License-Identifier: MIT
"""A run under gdb. session.gdb is the half that runs inside it."""

import json
import os
import select
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from pinfold.backends.qemu import run as qemu
from pinfold.boot.guest import Guest
from pinfold.results.record import Record, Verdict
from pinfold.spec.architecture import ARM, ARM64, X86, Architecture
from pinfold.support import console, processes
from pinfold.support.errors import SetupError

# In the run's own folder, which only its user can enter.
_SOCKET = "gdb.socket"
_SAID = "simulator.log"
_POLL_SECONDS = 0.02
_BOOT_SECONDS = 60
_SESSION = Path(__file__).with_name("session.gdb")
_BATCH = ["-nx", "-batch"]
_REMOTE = [
    "set remotetimeout 600",
    # Quitting then ends the guest, and does not leave it running.
    "set remote query-attached-packet off",
    # With this packet gdb steps one core alone, but the cores share a schedule and stop as one.
    "set remote verbose-resume-packet off",
]


@dataclass(frozen=True)
class _Target:
    name: str
    second_argument: str
    # Where the kernel puts a position-independent program, under norandmaps.
    program_base: int


_TARGETS = {
    ARM: _Target("armv7", "r1", 0x40_0000),
    X86: _Target("i386:x86-64", "rsi", 0x5555_5555_4000),
    ARM64: _Target("aarch64", "x1", 0xAAAA_AAAA_0000),
}


@cache
def find_gdb(architecture: Architecture) -> str:
    probe = [*_BATCH, "-ex", f"python gdb.execute('set arch {_TARGETS[architecture].name}')"]
    for name in filter(shutil.which, ("gdb-multiarch", "gdb")):
        if not subprocess.run([name, *probe], capture_output=True, check=False).returncode:
            return name
    raise SetupError(
        f"--gdb needs a gdb with Python that knows {architecture.name}. "
        "Install the package gdb-multiarch"
    )


@contextmanager
def _started(command: list[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    child = subprocess.Popen([*processes.DIES_WITH_US, *command], **options)
    try:
        yield child
    finally:
        child.kill()
        child.wait()


def _attend(
    gdb: subprocess.Popen[bytes], listener: socket.socket, command: list[str], scratch: Path
) -> int | None:
    """Runs QEMU from when gdb calls until gdb ends. Returns its status, if it ended by itself."""
    while not select.select([listener], [], [], _POLL_SECONDS)[0]:
        if gdb.poll() is not None:
            raise SetupError(f"gdb ended before it had connected, with status {gdb.returncode}")
    # gdb answers QEMU's last words, and reports an error unless somebody still holds the line.
    with listener.accept()[0] as line, (scratch / _SAID).open("wb") as said:
        stub = ["-S", "-chardev", f"socket,id=gdb,fd={line.fileno()}", "-gdb", "chardev:gdb"]
        streams = {"stdin": subprocess.DEVNULL, "stdout": said, "stderr": said}
        # Outside the terminal's session, so that Ctrl-C is gdb's alone.
        with _started(
            command + stub, cwd=scratch, pass_fds=[line.fileno()], start_new_session=True, **streams
        ) as machine:
            while gdb.poll() is None and machine.poll() is None:
                time.sleep(_POLL_SECONDS)
            line.shutdown(socket.SHUT_WR)
            gdb.wait()
            # It may still be writing the trace.
            with suppress(subprocess.TimeoutExpired):
                machine.wait(timeout=1)
            return machine.returncode


def _session(gdb: list[str], command: list[str], scratch: Path, **options: Any) -> int | None:
    (scratch / _SOCKET).unlink(missing_ok=True)
    folder = os.open(scratch, os.O_PATH)
    with socket.socket(socket.AF_UNIX) as listener:
        # The whole path may be longer than the 107 bytes that fit in an address.
        listener.bind(f"/proc/self/fd/{folder}/{_SOCKET}")
        os.close(folder)
        listener.listen()
        with _started(gdb, **options) as child:
            return _attend(child, listener, command, scratch)


def _vmlinux(guest: Guest) -> str:
    return str(guest.kernel.folder / "vmlinux")


def _module_sections(guest: Guest, command: list[str], scratch: Path) -> dict[str, dict[str, int]]:
    """Where each module's sections will lie, by its file.

    A breakpoint changes the timing, so the one that finds this out is set in a boot of its own.
    """
    architecture = guest.kernel.architecture
    headers = f"${_TARGETS[architecture].second_argument}"
    lines = [*_REMOTE, f"target remote {_SOCKET}", "break *module_finalize"]
    for index, path in enumerate(guest.modules.values()):
        with path.open("rb") as file:
            header = ELFFile(file).header
        size = header.e_shnum * header.e_shentsize
        lines += ["continue", f"dump memory sections{index} {headers} {headers}+{size}"]
    (scratch / "modules.gdb").write_text("\n".join([*lines, "kill", ""]))
    batch = [find_gdb(architecture), *_BATCH, "-x", "modules.gdb", _vmlinux(guest)]
    silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with console.progress("Locating the modules"):
        # The boot may hang before it gets that far.
        seconds = max(guest.point.timeout, _BOOT_SECONDS)
        limit = ["timeout", "--foreground", "--signal=KILL", str(seconds)]
        _session([*limit, *batch], command, scratch, cwd=scratch, **silent)

    found = {}
    for index, (name, path) in enumerate(guest.modules.items()):
        if not (scratch / f"sections{index}").exists():
            console.err.print(f"The boot does not get as far as {name}, so it has no symbols.")
            continue
        with path.open("rb") as file, (scratch / f"sections{index}").open("rb") as dump:
            elf = ELFFile(file)
            placed = [
                (each, elf.structs.Elf_Shdr.parse_stream(dump)) for each in elf.iter_sections()
            ]
        found[str(path)] = {
            section.name: header.sh_addr
            for section, header in placed
            if header.sh_flags & SH_FLAGS.SHF_ALLOC and header.sh_size
        }
    return found


def _program(guest: Guest) -> dict[str, object]:
    path = guest.files["program"]
    with path.open("rb") as file:
        elf = ELFFile(file)
        relocated = elf["e_type"] == "ET_DYN" and any(elf.iter_segments("PT_INTERP"))
        base = _TARGETS[guest.kernel.architecture].program_base if relocated else 0
        code = [
            (base + each["p_vaddr"], each["p_filesz"], each["p_offset"])
            for each in elf.iter_segments("PT_LOAD")
        ]
    return {"path": str(path), "base": base, "segments": code}


def run_guest(guest: Guest, logs: Path | None, trace: Path | None) -> Record | None:
    """None if gdb left before the guest had a verdict."""
    cut_short = False

    def launch(
        command: list[str], scratch: Path, say: Callable[[str], object]
    ) -> processes.Finished:
        nonlocal cut_short
        plan = {
            "folder": str(scratch),
            "socket": _SOCKET,
            "modules": _module_sections(guest, command, scratch),
            "program": _program(guest),
            "sources": {str(built): str(own) for built, own in guest.origins.items()},
        }
        (scratch / "plan.json").write_text(json.dumps(plan))
        lines = [*_REMOTE, f"python plan_file = {str(scratch / 'plan.json')!a}"]
        session = [
            *(find_gdb(guest.kernel.architecture), "-q", _vmlinux(guest)),
            *(word for line in lines for word in ("-ex", line)),
            *("-x", str(_SESSION)),
        ]
        started, before = time.monotonic(), signal.signal(signal.SIGINT, lambda *_: None)
        try:
            status = _session(session, command, scratch)
        finally:
            signal.signal(signal.SIGINT, before)
        say(said := (scratch / _SAID).read_text(errors="replace"))
        cut_short = status is None or "Terminated via GDBstub" in said
        return processes.Finished(status or 0, False, time.monotonic() - started, 0, 0)

    record = qemu.run_guest(guest, logs, trace=trace, launch=launch)
    decided = record.exit_code is not None or record.verdict in (Verdict.PANIC, Verdict.LEAK)
    return record if decided or not cut_short else None
