# SPDX-License-Identifier: MIT
"""Artefacts, named by a hash of all that went into them, and the work folders that make them."""

import functools
import hashlib
import inspect
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pinfold.build.locks import locked
from pinfold.support import durable
from pinfold.support.cache_root import cache_root
from pinfold.support.errors import InputError
from pinfold.support.hashes import file_hash

DIGITS = 16

_building_allowed = True


class NotBuiltError(Exception):
    """Its text is the kind of artefact that is missing."""


def _is_built(name: str) -> bool:
    return name not in ("tests", "__pycache__") and not name.startswith(".")


def files_under(folder: Path, limit: int | None = None) -> dict[Path, Path]:
    """By their paths within the folder. Tests and hidden files go into no build."""
    paths = []
    for parent, folders, names in os.walk(folder):
        folders[:] = filter(_is_built, folders)
        paths += [Path(parent, name) for name in filter(_is_built, names)]
        if limit and len(paths) > limit:
            raise InputError(f"{folder} holds more than the limit of {limit:,} files")
    return {path.relative_to(folder): path for path in sorted(paths) if path.is_file()}


def digest(*inputs: object) -> str:
    """A path stands for its contents, wherever it is. Anything else stands for its repr."""

    def identity(item: object) -> object:
        if isinstance(item, Path) and item.is_dir():
            return [(str(name), file_hash(path)) for name, path in files_under(item).items()]
        return file_hash(item) if isinstance(item, Path) else item

    return hashlib.sha256(repr([identity(item) for item in inputs]).encode()).hexdigest()[:DIGITS]


@contextmanager
def without_building() -> Iterator[None]:
    """In every thread, asking for an artefact that the cache lacks raises NotBuiltError."""
    global _building_allowed
    _building_allowed = False
    try:
        yield
    finally:
        _building_allowed = True


def require_building(kind: str) -> None:
    if not _building_allowed:
        raise NotBuiltError(kind)


def folder_of(kind: str, key: str) -> Path:
    """Return where keep() puts this folder, whether or not it is there yet."""
    return cache_root() / "artefacts" / f"{kind}-{key}"


def keep(kind: str, key: str, fill: Callable[[Path], object]) -> Path:
    """Return a folder that `fill` has filled, now or earlier. It appears whole or not at all.

    The key alone names it. That suits a download, which is the same whatever code fetches it.
    """
    done = folder_of(kind, key)
    if not done.exists():
        require_building(kind)
        with locked(cache_root() / "locks" / done.name):
            if not done.exists():
                partial = done.with_name(f"{done.name}.partial")
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir(parents=True)
                fill(partial)
                durable.flush(partial)
                partial.rename(done)
    return done


def artefact(kind: str, key: str, build: Callable[[Path], object]) -> Path:
    """Like keep(), for something that is built.

    The file that defines `build` is part of the name, so a flag that is written there cannot be
    forgotten. `key` stands for all the rest: sources, tools, and flags from other files.
    """
    return keep(kind, digest(key, _recipe(inspect.getfile(build))), build)


@functools.cache
def _recipe(file: str) -> str:
    """A process goes on running the code that it has loaded, so it takes the hash only once."""
    return file_hash(Path(file))


@contextmanager
def work_folder(name: str, *, shared: bool = False) -> Iterator[Path]:
    """Hold a folder that is kept between builds, so that they are incremental.

    A holder that only reads it can share it with others.
    """
    with locked(cache_root() / "locks" / f"work-{name}", shared=shared):
        folder = cache_root() / "work" / name
        folder.mkdir(parents=True, exist_ok=True)
        yield folder


@contextmanager
def shared_folder(
    name: str, is_current: Callable[[Path], bool], update: Callable[[Path], object]
) -> Iterator[Path]:
    """Hold an up-to-date work folder for reading. Only an update waits for the other readers."""
    while True:
        with work_folder(name, shared=True) as folder:
            if is_current(folder):
                yield folder
                return
        with work_folder(name) as folder:
            update(folder)


@contextmanager
def subfolder(path: Path) -> Iterator[Path]:
    """Have sole use of a folder, which need not exist yet, within a shared work folder."""
    with locked(cache_root() / "locks" / f"work-{path.parent.name}-{path.name}"):
        yield path
