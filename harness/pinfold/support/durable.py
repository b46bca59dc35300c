# SPDX-License-Identifier: MIT
"""Files and folders that appear whole or not at all, whenever the power fails."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_PARTIAL = ".partial-"


def flush(path: Path) -> None:
    """Returns once a file, or all that a folder holds, is on the disk."""
    for each in (*path.rglob("*"), path):
        if not each.is_symlink():
            descriptor = os.open(each, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def remove_partial(folder: Path) -> None:
    """Remove what a process that was killed had begun to write in `folder`."""
    for path in folder.glob(_PARTIAL + "[0-9a-f]" * 16):
        remove(path)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yields a path at which to make a file or a folder, which then takes `target`'s place."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(_PARTIAL + secrets.token_hex(8))
    try:
        yield partial
        flush(partial)
        if partial.is_dir():
            remove(target)
        partial.replace(target)
    finally:
        remove(partial)
