# SPDX-License-Identifier: MIT
"""File locks between builds, whether they run in other processes or in other threads."""

import fcntl
import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pinfold.support import console, processes

_TRIES_PER_SECOND = 20
_SILENT_SECONDS = 5


@contextmanager
def locked(path: Path, *, shared: bool = False) -> Iterator[None]:
    """Wait for the lock and hold it. Any number of holders can share it, or one can have it alone.

    The wait polls, so that an interruption ends it in every thread.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+") as file:
        for tries in itertools.count(1):
            with suppress(BlockingIOError):
                fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
                break
            processes.check_cancelled()
            if tries == _SILENT_SECONDS * _TRIES_PER_SECOND:
                console.err.print(f"Waiting for another build of {path.name} ...")
            time.sleep(1 / _TRIES_PER_SECOND)
        try:
            yield
        finally:
            # Closing would not do if a child that was forked meanwhile still has the file.
            fcntl.flock(file, fcntl.LOCK_UN)
