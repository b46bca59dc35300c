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
    started = time.monotonic()
    with _lock:
        check_cancelled()
        # In its own session, a child cannot mistake the terminal's Ctrl-C for the end of its
        # work.
        child = subprocess.Popen(
            [*DIES_WITH_US, *command],
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            start_new_session=True,
        )
        _groups.add(child.pid)

    alarm = threading.Timer(timeout or threading.TIMEOUT_MAX, _kill, [child.pid])
    try:
        alarm.start()
        assert child.stdout
        with child.stdout as output:
            for line in output:
                if on_line(line) is STOP:
                    _kill(child.pid)
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    finally:
        alarm.cancel()
        with _lock:
            _kill(child.pid)
            _groups.remove(child.pid)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)

    check_cancelled()
    elapsed = time.monotonic() - started
    return Finished(
        status=child.returncode,
        timed_out=child.returncode == -signal.SIGKILL and elapsed >= (timeout or float("inf")),
        wall_seconds=elapsed,
        cpu_seconds=usage.ru_utime + usage.ru_stime,
        peak_bytes=usage.ru_maxrss * 1024,
    )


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
