# SPDX-License-Identifier: MIT
"""Child processes that cannot outlive the harness."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]
STOP = object()

# Goes before a command. The signal covers a harness that is killed outright.
DIES_WITH_US = ("setpriv", "--pdeathsig", "KILL", "--")

_lock = threading.Lock()
_groups: set[int] = set()
_cancelled = threading.Event()


@dataclass(frozen=True)
class Finished:
    status: int
    timed_out: bool
    wall_seconds: float
    cpu_seconds: float
    peak_bytes: int


def cpu_count() -> int:
    return len(os.sched_getaffinity(0))


def check_cancelled() -> None:
    """Ctrl-C reaches only the main thread, so a worker that waits must ask."""
    if _cancelled.is_set():
        raise KeyboardInterrupt


def _kill(group: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)


class Child:
    """A command in a process group of its own. Raises KeyboardInterrupt if cancelled."""

    def __init__(
        self,
        command: Command,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        stdin: int = subprocess.DEVNULL,
    ) -> None:
        with _lock:
            check_cancelled()
            # In its own session, it cannot mistake the terminal's Ctrl-C for the end of its work.
            self.process = subprocess.Popen(
                [*DIES_WITH_US, *command],
                cwd=cwd,
                env={**os.environ, **(env or {})},
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
                start_new_session=True,
            )
            _groups.add(self.process.pid)

    def read(self, on_line: Callable[[str], object], timeout: float | None) -> bool:
        """Pass on its lines, and return whether `on_line` said STOP before the command ended."""
        alarm = threading.Timer(timeout or threading.TIMEOUT_MAX, _kill, [self.process.pid])
        try:
            alarm.start()
            assert self.process.stdout
            if any(on_line(line) is STOP for line in self.process.stdout):
                return True
            os.waitid(os.P_PID, self.process.pid, os.WEXITED | os.WNOWAIT)
            return False
        finally:
            alarm.cancel()

    def is_running(self) -> bool:
        return not os.waitid(os.P_PID, self.process.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG)

    def end(self, started: float = 0, timeout: float | None = None) -> Finished:
        """Kill whatever is left of it. `started` is a time of time.monotonic()."""
        with _lock:
            _kill(self.process.pid)
            _groups.remove(self.process.pid)
        _, waited, usage = os.wait4(self.process.pid, 0)
        status = self.process.returncode = os.waitstatus_to_exitcode(waited)
        for stream in filter(None, (self.process.stdin, self.process.stdout)):
            with suppress(BrokenPipeError):
                stream.close()
        elapsed = time.monotonic() - started
        timed_out = status == -signal.SIGKILL and elapsed >= (timeout or float("inf"))
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Finished(status, timed_out, elapsed, cpu_seconds, usage.ru_maxrss * 1024)


def run(
    command: Command,
    on_line: Callable[[str], object],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> Finished:
    """Run to the end, passing on each line of output. Raises KeyboardInterrupt if cancelled.

    The command is killed if `on_line` returns STOP.
    """
    started, child = time.monotonic(), Child(command, cwd, env)
    try:
        child.read(on_line, timeout)
    finally:
        finished = child.end(started, timeout)
    check_cancelled()
    return finished


@contextmanager
def workers(count: int) -> Iterator[ThreadPoolExecutor]:
    """A thread pool. Leaving it by an exception, such as Ctrl-C, kills every child at once."""
    pool = ThreadPoolExecutor(count)
    try:
        yield pool
        pool.shutdown()
    except BaseException:
        with _lock:
            _cancelled.set()
            for group in _groups:
                _kill(group)
        pool.shutdown(cancel_futures=True)
        _cancelled.clear()
        raise
