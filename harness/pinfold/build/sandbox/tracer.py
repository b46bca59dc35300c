# SPDX-License-Identifier: MIT
"""Runs a build tool under tracer.c, and answers its question about each path."""

import os
import shlex
import socket
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from importlib.resources import files
from pathlib import Path
from typing import Any

from pinfold.build import cache
from pinfold.build.steps import step, tool_version
from pinfold.support import processes
from pinfold.support.errors import PinfoldError, SetupError
from pinfold.support.memo import per_command

_AT_FDCWD = "-100"
_MAX_QUESTION_BYTES = 8192


class Use(Enum):
    """What a process is about to do with a path. The letters are those of calls.h."""

    LOOK = "l"
    READ = "r"
    # It needs the file and changes it, as chmod does, but does not make it anew.
    ALTER = "a"
    WRITE = "w"
    CREATE = "c"
    # Also what rename() does to its destination.
    REMOVE = "x"
    MOVE = "m"
    LIST = "d"
    # The path is the text of a new symbolic link.
    LINK_TO = "t"


# Takes an absolute path, and returns the one to use in its place, if any.
Supervisor = Callable[[Use, str], str | None]


def _executable() -> Path:
    code = Path(str(files("pinfold") / "build/sandbox/tracer.c"))
    command: list[str | Path] = ["cc", "-O2", "-o", "tracer", code]
    key = cache.digest(tool_version("cc"), code, code.with_name("calls.h"))
    return cache.artefact("tracer", key, lambda into: step(command, cwd=into)) / "tracer"


def _answer(question: bytes, supervisor: Supervisor) -> str | None:
    letter, pid, folder, path = os.fsdecode(question).split(" ", 3)
    use = Use(letter)
    if not path.startswith("/"):
        if use is Use.LINK_TO:
            return None
        try:
            start = os.readlink(f"/proc/{pid}/{'cwd' if folder == _AT_FDCWD else f'fd/{folder}'}")
        except OSError:
            # The descriptor is bad or the process is gone, and the call will fail by itself.
            return None
        path = os.path.join(start, path) if path else start
    return supervisor(use, path) if path.startswith("/") else None


def traced_step(command: processes.Command, supervisor: Supervisor, **options: Any) -> str:
    """Run the command as step() does. An exception of the supervisor's ends it, and is raised."""
    failures: list[Exception] = []

    def serve() -> None:
        with suppress(OSError), listener.accept()[0] as tracer:
            while question := tracer.recv(_MAX_QUESTION_BYTES):
                try:
                    answer = _answer(question, supervisor)
                except Exception as error:
                    failures.append(error)
                    return
                tracer.send(b"=" + os.fsencode(answer or ""))

    with (
        tempfile.TemporaryDirectory(prefix="pinfold-", dir="/tmp") as folder,
        socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener,
    ):
        prefix = [str(_executable()), f"{folder}/socket"]
        listener.bind(prefix[1])
        listener.listen()
        server = threading.Thread(target=serve)
        server.start()
        try:
            return step([*prefix, *command], **options)
        except PinfoldError as error:
            text = str(error).replace(f"{shlex.join(prefix)} ", "")
            plain = type(error)(text.replace(prefix[0], str(command[0])))
            raise (failures[0] if failures else plain) from None
        finally:
            # This wakes the server if the tracer never connected.
            listener.shutdown(socket.SHUT_RDWR)
            server.join()


@per_command
def why_unavailable() -> str | None:
    """Return what the system said if it forbids tracing, as a debugger or a hardened host does."""
    try:
        traced_step(["true"], lambda use, path: None)
    except SetupError as error:
        return str(error).rpartition("\n")[2]
    return None
