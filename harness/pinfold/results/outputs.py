# SPDX-License-Identifier: MIT
"""The one rule for all that pinfold writes where a user points it.

An output never replaces an input of the command, one of a sweep's own files, or a file of another
kind. So it may be new, or take the place of an empty file or of an earlier output of its kind.
Nothing is deleted unless pinfold wrote it.

A command calls a `check_` function before any slow work. Each raises InputError. Their `inputs`
may be a generator that is slow, and is read only if there is something to replace.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pinfold.results import file_kinds, kept
from pinfold.results.file_kinds import Kind
from pinfold.results.manifest import (
    LOGS,
    MANIFEST,
    POINTS,
    RECORD,
    REPORT,
    SIMULATOR_LOG,
    SOURCES,
    SWEEP_FILES,
    TABLE,
    Manifest,
    find_manifest,
)
from pinfold.support import durable
from pinfold.support.errors import InputError, unknown
from pinfold.support.hashes import file_hash

# These stand for something that is already open, whatever it leads to.
_DESCRIPTOR = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/self/fd/\d+")
# What a kernel tree held beyond its commit.
_PATCH = re.compile(r"[^/]*-[0-9a-f]{4}\.patch")


def _real(path: Path) -> Path:
    """Follow all links. Unlike Path.resolve, this leaves a loop for open() to report."""
    return Path(os.path.realpath(path))


def _is_stream(path: Path) -> bool:
    """A pipe or a terminal holds nothing that could be lost."""
    return bool(_DESCRIPTOR.fullmatch(str(path))) or path.is_char_device() or path.is_fifo()


def _owning_sweep(path: Path) -> Path | None:
    """Return the folder of the sweep among whose own files `path` is, or would be."""
    for spelling in (_real(path), Path(os.path.abspath(path))):
        for each in (spelling, *spelling.parents):
            with suppress(InputError):
                if each.name in SWEEP_FILES and find_manifest(each.parent):
                    return each.parent
    return None


def check_place(path: Path) -> None:
    """Check that a file or folder could be made at `path`, and would not be in a sweep's way."""
    if sweep := _owning_sweep(path):
        raise InputError(f"{path} belongs to the sweep in {sweep}. Choose another name")
    if (real := _real(path)).is_symlink():
        raise InputError(f"{path} is a link that leads to itself. Choose another name")
    nearest = next(each for each in (real, *real.parents) if os.path.lexists(each))
    if nearest != real and not nearest.is_dir():
        raise InputError(f"{path} cannot be made, since {nearest} is not a folder")
    try:
        tempfile.TemporaryFile(dir=nearest if nearest.is_dir() else nearest.parent).close()
    except OSError as error:
        raise OSError(error.errno, f"cannot be written ({error.strerror})", str(path)) from None


def check_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    check_place(folder)


def _check_not_read(files: Iterable[Path], inputs: Iterable[Path]) -> None:
    if existing := [file for file in files if file.exists()]:
        for source in inputs:
            for file in existing:
                if source.exists() and file.samefile(source):
                    raise InputError(f"{file} is an input of this command. Choose another name")


def _check_kind(file: Path, kind: Kind) -> None:
    if file.is_dir():
        raise InputError(f"{file} is a folder. Name a file")
    if file.exists() and not (file.is_file() and (not file.stat().st_size or kind.fits(file))):
        raise InputError(f"{file} exists, and is not {kind.name}. Move it, or choose another name")


def by_suffix(file: Path, kinds: Mapping[str, Kind]) -> Kind:
    if file.is_dir():
        raise InputError(f"{file} is a folder. Give -o the name of a file")
    if (suffix := file.suffix.lower()) not in kinds:
        raise InputError(f"{file}: {unknown('file type', suffix, kinds)}")
    return kinds[suffix]


def check_file(file: Path, kind: Kind, inputs: Iterable[Path] = ()) -> None:
    if _is_stream(file):
        return
    check_place(file)
    _check_kind(file, kind)
    _check_not_read([file], inputs)
    if file.exists() and not os.access(file, os.W_OK):
        raise InputError(f"{file} is read-only. Choose another name")


def check_distinct(files: Iterable[Path | None], logs: Path | None = None) -> None:
    """Check that no two outputs of one command are in the same place."""
    taken = {_real(logs), *(_real(logs / name) for name in LOGS)} if logs else set()
    for file in files:
        if file and not _is_stream(file):
            if _real(file) in taken:
                raise InputError(f"{file} would hold two outputs. Give each its own name")
            taken.add(_real(file))


def check_logs(folder: Path, inputs: Iterable[Path] = ()) -> None:
    """A guest may print anything, so the simulator's log vouches for those beside it."""
    check_folder(folder)
    witness = folder / SIMULATOR_LOG
    ours = witness.is_file() and file_kinds.SIMULATOR_LOG.fits(witness)
    for file in (folder / name for name in LOGS):
        if os.path.lexists(file) and (file.is_symlink() or not (ours and file.is_file())):
            raise InputError(
                f"{file} exists, and is not a log of pinfold's. Move it, or choose another folder"
            )
    _check_not_read([folder / name for name in LOGS], inputs)


def _check_kept_sources(folder: Path, manifest: Manifest) -> None:
    """The next sweep replaces the whole folder, so it must hold only what the last put there."""
    for file in folder.rglob("*"):
        name = str(file.relative_to(folder))
        if file.is_symlink() or not (file.is_dir() or _PATCH.fullmatch(name)):
            known = name in manifest.sources and file.is_file()
            if not known or file_hash(file) != manifest.sources[name]:
                problem = "has been changed since the sweep" if known else "is not the sweep's"
                raise InputError(f"{file} {problem}. Move it, or choose another -o")


def check_sweep_folder(folder: Path, inputs: Iterable[Path] = ()) -> None:
    """A sweep replaces an earlier sweep's files, and nobody else's."""
    check_folder(folder)
    try:
        manifest = find_manifest(folder)
    except InputError as error:
        raise InputError(f"{error}. Move it, or choose another -o") from None
    # Other tools have files of this name too, and some of those have axes.
    if manifest and not {"format", "experiment"} <= manifest.model_fields_set:
        raise InputError(f"{folder / MANIFEST} exists, and no sweep wrote it. Choose another -o")
    for path in (folder / name for name in (POINTS, SOURCES, TABLE)):
        misshapen = path.name != TABLE and not path.is_dir()
        if os.path.lexists(path) and (not manifest or misshapen):
            raise InputError(f"{path} exists, and no sweep wrote it. Choose another -o")
    if not manifest:
        return
    _check_kind(folder / TABLE, file_kinds.RESULTS)
    _check_kept_sources(folder / SOURCES, manifest)
    names = [*SWEEP_FILES, *([REPORT] if is_ours(folder / REPORT, file_kinds.REPORT) else [])]
    replaced = {_real(folder / name) for name in names}
    for source in inputs:
        real = _real(source)
        if not replaced.isdisjoint([real, *real.parents]):
            raise InputError(
                f"{source} is an input, and a sweep into {folder} would replace it. "
                "Choose another -o"
            )


@contextmanager
def writing(file: Path, kind: Kind) -> Iterator[BinaryIO]:
    """Yield an open file, which takes the place of `file` once it is whole.

    A symbolic link is followed. Another hard link to the old file keeps the old contents.
    """
    if _is_stream(file):
        with file.open("ab") as stream:
            yield stream
        return
    check_file(file, kind)
    with durable.replacing(_real(file)) as partial:
        with partial.open("wb") as opened:
            yield opened
        if file.exists():
            shutil.copymode(file, partial)


def write_text(file: Path, kind: Kind, text: str) -> None:
    with writing(file, kind) as opened:
        opened.write(text.encode(errors="backslashreplace"))


def is_ours(file: Path, kind: Kind) -> bool:
    return file.is_file() and not file.is_symlink() and kind.fits(file)


def remove(file: Path, kind: Kind) -> bool:
    """Delete `file` if it is an output of that kind, and return whether it was."""
    if ours := is_ours(file, kind):
        file.unlink()
    return ours


def remove_point(folder: Path) -> None:
    """Delete a point's record, logs and kept files, and its folder if that is then empty."""
    kept.remove(folder)
    for name in (RECORD, *LOGS):
        (folder / name).unlink(missing_ok=True)
    if not any(folder.iterdir()):
        folder.rmdir()
