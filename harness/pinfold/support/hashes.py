# SPDX-License-Identifier: MIT
"""The SHA-256 of a file."""

import functools
import hashlib
import time
from pathlib import Path

# File systems stamp a file by a coarse clock, so a second edit this soon may leave no sign.
SETTLED_SECONDS = 2


@functools.lru_cache(maxsize=1 << 16)
def _hash(path: Path, *state: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_hash(path: Path) -> str:
    """A file that has not changed is read once."""
    found = path.stat()
    if time.time() - found.st_ctime < SETTLED_SECONDS:
        return _hash.__wrapped__(path)
    return _hash(path, found.st_ino, found.st_size, found.st_ctime_ns)
