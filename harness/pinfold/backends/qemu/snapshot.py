# SPDX-License-Identifier: MIT
"""Lets the runs of a sweep share their boots.

A machine that has booted waits, and makes a copy of its own process for each run: see
qemu-patches/plugin/copies.h. A copy has the very state that a boot of its own would have reached.
"""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pinfold.backends import common
from pinfold.boot.initramfs import written
from pinfold.guest.filesystem import FileSystem
from pinfold.support import processes
from pinfold.support.processes import STOP, Finished

# What a machine writes. It keeps the first three open, and its copies write on in them.
_LOGS, REPORT = ("kernel.log", "channel", "leaks.jsonl"), "report.json"
OUTPUTS = (*_LOGS, REPORT)
SETTINGS = "settings"
_BOOTED, _ENDED = "pinfold: booted\n", "pinfold: ended "


class Snapshot:
    def __init__(self, command: list[str], system: FileSystem) -> None:
        self._command, self._system = command, system
        self._scratch = tempfile.TemporaryDirectory(prefix="pinfold-")
        self._folder = Path(self._scratch.name)
        written(system, self._folder)
        self._child: processes.Child | None = None
        # What the boot wrote to each log, and where in the file the next run's part begins.
        self._of_boot = dict.fromkeys(_LOGS, b"")
        self._ends = dict.fromkeys(_LOGS, 0)

    def serves(self, command: list[str], system: FileSystem) -> bool:
        """Return whether it is still there, and is what this boot would give."""
        ours, theirs = (list(each.entries.items()) for each in (self._system, system))
        is_there = self._child is not None and self._child.is_running()
        return is_there and command == self._command and ours == theirs

    def _take_logs(self) -> dict[str, bytes]:
        """Return each with the boot's part. A log is then emptied, but its writer's place stays."""
        found = {}
        for name in _LOGS:
            new = common.left_behind(self._folder / name, self._ends[name])
            found[name], self._ends[name] = self._of_boot[name] + new, self._ends[name] + len(new)
            with suppress(FileNotFoundError):
                os.truncate(self._folder / name, 0)
        return found

    def _copy(self, say: Callable[[str], object], timeout: float) -> list[str]:
        """Return the words about the copy's end, or none if the machine itself has ended."""
        ended: list[str] = []

        def on_line(line: str) -> object:
            if line == _BOOTED:
                return STOP
            ended.extend(line.split()[2:] if line.startswith(_ENDED) else ())
            return STOP if ended else say(line)

        deadline = time.monotonic() + timeout
        if not self._child:
            self._child = processes.Child(self._command, self._folder, stdin=subprocess.PIPE)
            if not self._child.read(on_line, timeout):
                return []
            self._of_boot = self._take_logs()
        assert self._child.process.stdin
        with suppress(BrokenPipeError):
            print(file=self._child.process.stdin, flush=True)
        self._child.read(on_line, max(deadline - time.monotonic(), 1e-3))
        return ended

    def run(
        self, settings: bytes, say: Callable[[str], object], timeout: float
    ) -> tuple[Finished, dict[str, bytes]]:
        """Return how the run ended, and its outputs. After a timeout, the next boots anew."""
        (self._folder / SETTINGS).write_bytes(settings)
        (self._folder / REPORT).unlink(missing_ok=True)
        started = time.monotonic()
        if ended := self._copy(say, timeout):
            status, seconds = os.waitstatus_to_exitcode(int(ended[0])), time.monotonic() - started
            finished = Finished(status, False, seconds, float(ended[1]), int(ended[2]) * 1024)
        else:
            assert self._child
            child, self._child = self._child, None
            finished = child.end(started, timeout)
        processes.check_cancelled()
        return finished, self._take_logs() | {REPORT: common.left_behind(self._folder / REPORT)}

    def close(self) -> None:
        if self._child:
            self._child.end()
        self._scratch.cleanup()


class _Held(threading.local):
    """A thread's own snapshots, the latest last."""

    snapshots: list[Snapshot]
    most = 0


_held = _Held()


@contextmanager
def sharing_boots(most: int = 1) -> Iterator[None]:
    """Within this, a run of this thread uses one of its latest boots if it can."""
    _held.snapshots, _held.most = [], most
    try:
        yield
    finally:
        _held.most = 0
        for each in _held.snapshots:
            each.close()


def is_sharing() -> bool:
    return _held.most > 0


def shared(command: list[str], system: FileSystem) -> Snapshot:
    held = _held.snapshots
    held.sort(key=lambda each: each.serves(command, system))
    if not (held and held[-1].serves(command, system)):
        if len(held) == _held.most:
            held.pop(0).close()
        held.append(Snapshot(command, system))
    return held[-1]
