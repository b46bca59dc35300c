# SPDX-License-Identifier: MIT
"""Copies of the user's files, so that an edit during a sweep cannot reach it half way."""

import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from pinfold.build import cache
from pinfold.build.folders import Listing, listing
from pinfold.guest import cpio
from pinfold.guest.cpio import FOLDER, Entry
from pinfold.guest.filesystem import IMAGE, FileSystem, unpacked
from pinfold.spec.paths import check_place
from pinfold.support.errors import InputError

# The kernel holds the archive and its unpacked files at once.
MEMORY_SHARE = 4
# Of all of a guest's files. The offsets in a store of large files have 32 bits.
MAX_BYTES = 3 << 30
STDIN = "pinfold/stdin"
_READ_BYTES = 16 << 20


def changed_meanwhile(path: Path) -> InputError:
    return InputError(f"{path} changed while it was being read. Run the command again")


def snapshot(file: Path) -> Path:
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file} is larger than the limit of {MAX_BYTES >> 20} MiB")
    key = cache.digest(file)

    def copy(into: Path) -> None:
        if cache.digest(shutil.copyfile(file, into / "file")) != key:
            raise changed_meanwhile(file)

    return cache.keep("file", key, copy) / "file"


def snapshot_of(data: bytes | memoryview, key: str) -> Path:
    """For a file out of an archive. `key` must stand for the data."""
    return cache.keep("file", key, lambda into: (into / "file").write_bytes(data)) / "file"


def key_of(found: Listing) -> str:
    names = [str(name) for name in (*found.folders, *found.files)]
    return cache.digest(names, *(found.root / name for name in found.files))


def input_listing(folder: Path) -> Listing:
    return listing(folder, MAX_BYTES)


def _contents(file: Path) -> bytes | memoryview:
    """A large one is mapped, from a copy that nobody shortens."""
    is_large = file.stat().st_size > _READ_BYTES
    return cpio.contents(snapshot(file)) if is_large else file.read_bytes()


def _archive(place: str, folder: Path) -> Path:
    found = input_listing(folder)
    key = key_of(found)

    def pack(into: Path) -> None:
        entries = {str(place / name): FOLDER for name in (Path(), *found.folders)}
        for name in found.files:
            entries[str(place / name)] = Entry.file(_contents(folder / name))
        if key_of(found) != key:
            raise changed_meanwhile(folder)
        cpio.write(into / "folder.cpio", entries)

    return cache.artefact("folder", cache.digest(place, key), pack) / "folder.cpio"


def input_files(place: str, path: Path) -> dict[str, Path]:
    """One entry of a guest's files."""
    return {f"{place}/": _archive(place, path)} if path.is_dir() else {place: snapshot(path)}


def check_clashes(
    inputs: Mapping[str, Path], others: Iterable[str], image: FileSystem | None
) -> None:
    """An input may take the place of a file of the root image, but of no other."""
    bare = {"etc": FOLDER, "lib": FOLDER, "lib64": Entry.link("lib")}
    system = FileSystem(dict(image.entries) if image else bare)
    taken = {system.put(place, Entry.file(b"")) for place in others if place != IMAGE}
    try:
        for place, path in inputs.items():
            for name, entry in unpacked(place, path):
                check_place(landed := system.put(name, entry))
                if landed in taken or (landed == "lib64" and not image):
                    raise ValueError(f"pinfold puts its own /{landed} in the guest. Rename yours")
    except (ValueError, InputError) as error:
        raise InputError(f"files: {error}") from None
