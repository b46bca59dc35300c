# SPDX-License-Identifier: MIT
"""What a user's folder holds."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pinfold.results.manifest import LOCK, REPORT, SWEEP_FILES, find_manifest
from pinfold.support.cache_root import cache_root
from pinfold.support.errors import InputError

MAX_ENTRIES = 10_000

# A folder with one of these holds a sweep's results, or soon will.
_LOCKS = {"sweep.lock", LOCK}
_SWEEP_FILES = {*_LOCKS, *SWEEP_FILES, REPORT}


@dataclass(frozen=True)
class Listing:
    root: Path
    # Relative to the root, in order of name, with each folder before what it holds.
    folders: list[Path]
    files: list[Path]

    def paths(self) -> list[Path]:
        """Enough to make the same folder elsewhere: the files, and the folders without any."""
        parents = {name.parent for name in (*self.folders, *self.files)}
        empty = [name for name in (Path(), *self.folders) if name not in parents]
        return [self.root / name for name in (*self.files, *empty)]


def _holds_results(folder: Path) -> bool:
    if any(os.path.lexists(folder / name) for name in _LOCKS):
        return True
    try:
        return find_manifest(folder) is not None
    except InputError:
        # Other tools write a sweep.json too.
        return False


def entries(folder: Path, wanted: Callable[[Path], bool]) -> Iterator[Path]:
    """Yield the files and folders in it, without results, the cache and special files."""
    left_out, unwanted = _SWEEP_FILES if _holds_results(folder) else (), cache_root()
    for path in sorted(folder.iterdir()):
        if path.name in left_out or path == unwanted:
            continue
        if (os.path.isfile(path) or (os.path.isdir(path) and not _holds_results(path))) and wanted(
            path
        ):
            yield path


def _walk(folder: Path, wanted: Callable[[Path], bool], above: frozenset[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in above:
        raise InputError(f"{folder} is a link to a folder that holds it. Remove the link")
    for path in entries(folder, wanted):
        yield path
        if path.is_dir():
            yield from _walk(path, wanted, above | {real})


def listing(root: Path, max_bytes: int, wanted: Callable[[Path], bool] = lambda _: True) -> Listing:
    """Follows links. Leaves out results, the cache, broken links, sockets, pipes and devices."""
    found, size = Listing(root, [], []), 0
    for count, path in enumerate(_walk(root, wanted, frozenset()), 1):
        if path.is_dir():
            found.folders.append(path.relative_to(root))
        else:
            found.files.append(path.relative_to(root))
            size += path.stat().st_size
        if count > MAX_ENTRIES:
            raise InputError(
                f"{root} holds more than the limit of {MAX_ENTRIES:,} files and folders"
            )
        if size > max_bytes:
            raise InputError(f"{root} holds more than the limit of {max_bytes >> 20} MiB")
    return found
