# SPDX-License-Identifier: MIT
"""A run in which init starts shell.sh in the program's place."""

import os
import shlex
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from pinfold.backends.qemu import run as qemu
from pinfold.boot.guest import Guest
from pinfold.build.static_tools import busybox
from pinfold.results.record import Record
from pinfold.spec.reading import MAX_TEXT_BYTES
from pinfold.support import console, processes
from pinfold.support.errors import InputError
from pinfold.support.sources import source

# Ctrl-C goes to the guest. The multiplexer is there for its Ctrl-A X, which ends one that hangs.
_TERMINAL = "stdio,id=serial0,mux=on,signal=off,logfile=kernel.log"


def _on_terminal(
    command: list[str], scratch: Path, say: Callable[[str], object]
) -> processes.Finished:
    words = ["chardev:serial0" if word == qemu.CONSOLE else word for word in command]
    started, modes = time.monotonic(), termios.tcgetattr(sys.stdin)
    try:
        done = subprocess.run(
            [*processes.DIES_WITH_US, *words, "-chardev", _TERMINAL],
            cwd=scratch,
            stderr=subprocess.PIPE,
            errors="replace",
            check=False,
        )
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, modes)
    say(done.stderr)
    return processes.Finished(done.returncode, False, time.monotonic() - started, 0, 0)


def _commands() -> bytes:
    console.err.print("Reading the shell's commands from standard input ...")
    text = sys.stdin.buffer.read(MAX_TEXT_BYTES + 1)
    if len(text) > MAX_TEXT_BYTES:
        raise InputError("--shell: the commands are longer than the limit of 1 MiB")
    return text.replace(b"\r\n", b"\n")


def run_guest(guest: Guest, logs: Path | None) -> Record:
    point, interactive = guest.point, sys.stdin.isatty()
    files = guest.files | {
        "program": source("guest-userland/shell/shell.sh"),
        "pinfold/program": guest.files["program"],
        "pinfold/busybox": busybox(guest.kernel.architecture),
    }
    texts = {"command": os.fsencode(shlex.join([point.image_program or "/program", *point.args]))}
    if interactive:
        # Init then leaves the console free.
        texts["interactive"] = b""
    else:
        # A serial port would echo them, and lose those that come before the shell is there.
        texts["input"] = _commands()
    with tempfile.TemporaryDirectory(prefix="pinfold-") as folder:
        for name, text in texts.items():
            files[f"pinfold/{name}"] = Path(folder, name)
            Path(folder, name).write_bytes(text)
        launch = _on_terminal if interactive else None
        record = qemu.run_guest(replace(guest, files=files), logs, launch=launch)

    sys.stderr.write(record.stderr)
    print(record.stdout, end="", flush=True)
    for warning in record.warnings:
        console.err.print(console.printable(f"warning: {warning}"))
    return record
