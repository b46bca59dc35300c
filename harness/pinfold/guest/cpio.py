# SPDX-License-Identifier: MIT
"""Archives in the "newc" format, as Linux's buffer-format.rst defines it."""

import mmap
import os
import posixpath
import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

MAGICS = (b"070701", b"070702")

_HEADER_BYTES, _BLOCK_BYTES = 110, 512
_MAPPED_BYTES = 2 << 20
_TRAILER = "TRAILER!!!"
# As the kernel's gen_init_cpio has them.
_FIRST_INODE, _DEVICE = 721, (3, 1)


@dataclass(frozen=True)
class Entry:
    mode: int
    data: bytes | memoryview = b""

    @classmethod
    def link(cls, target: str) -> "Entry":
        return cls(stat.S_IFLNK | 0o777, os.fsencode(target) + b"\0")

    @classmethod
    def file(cls, data: bytes | memoryview, permissions: int = 0o755) -> "Entry":
        return cls(stat.S_IFREG | permissions, data)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def target(self) -> str | None:
        return os.fsdecode(bytes(self.data).rstrip(b"\0")) if stat.S_ISLNK(self.mode) else None


FOLDER = Entry(stat.S_IFDIR | 0o755)


def contents(path: Path) -> memoryview:
    """A large file is mapped, so nobody may shorten it. A mapping takes a descriptor."""
    with path.open("rb") as file:
        if os.fstat(file.fileno()).st_size < _MAPPED_BYTES:
            return memoryview(file.read())
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def write(path: Path, entries: Mapping[str, Entry]) -> None:
    """The bytes that gen_init_cpio would write, whose list cannot hold every name."""
    with path.open("wb") as file:

        def padded(data: bytes | memoryview, unit: int = 4) -> None:
            file.write(data)
            file.write(bytes(-file.tell() % unit))

        def put(name: str, entry: Entry, inode: int, device: tuple[int, int]) -> None:
            text = os.fsencode(name) + b"\0"
            links = 2 if entry.is_folder else 1
            fields: tuple[int, ...] = (inode, entry.mode, 0, 0, links, 0, len(entry.data), *device)
            fields += (0, 0, len(text), 0)
            padded(MAGICS[0] + b"%08X" * len(fields) % fields + text)
            padded(entry.data)

        for inode, (name, entry) in enumerate(entries.items(), _FIRST_INODE):
            put(name, entry, inode, _DEVICE)
        put(_TRAILER, Entry(0), 0, (0, 0))
        padded(b"", _BLOCK_BYTES)


def _one_archive(data: memoryview, start: int) -> tuple[list[tuple[str, Entry]], int]:
    """With the place where it ends."""

    def take(length: int) -> memoryview:
        nonlocal start
        if start + length > len(data):
            raise EOFError
        start += length
        return data[start - length : start]

    entries: list[tuple[str, Entry]] = []
    # The index of each file's first name, if it has several. Any of them may bring the data.
    first: dict[tuple[int, ...], int] = {}
    while True:
        header = bytes(take(_HEADER_BYTES))
        try:
            fields = [int(header[at : at + 8], 16) for at in range(6, _HEADER_BYTES, 8)]
        except ValueError:
            fields = []
        if not fields or min(fields) < 0 or not header.startswith(MAGICS):
            raise ValueError(f"there is no header at byte {start - _HEADER_BYTES:,}")
        inode, mode, _, _, links, _, size, major, minor, _, _, name_bytes, _ = fields
        name = os.fsdecode(bytes(take(name_bytes)).partition(b"\0")[0])
        start += -start % 4
        if name == _TRAILER:
            return entries, start
        entry = Entry(mode, take(size))
        start += -start % 4

        if target := entry.target:
            # GNU cpio leaves out the NUL, which the unpacker on gem5 needs.
            entry = Entry.link(target)
        elif entry.is_file and links > 1:
            index = first.setdefault((inode, major, minor), len(entries))
            if index < len(entries):
                original, kept = entries[index]
                entries[index] = original, replace(kept, data=entry.data or kept.data)
                entry = Entry.link(f"/{original}")
        entries.append((posixpath.normpath(f"/{name.lstrip('/')}")[1:], entry))


def read(data: memoryview) -> Iterator[tuple[str, Entry]]:
    """Of one archive, or several in a row. A hard link becomes a symbolic one.

    Raises EOFError if it is cut short, and ValueError if it is damaged.
    """
    start = 0
    while start < len(data):
        entries, start = _one_archive(data, start)
        yield from entries
        while start < len(data) and not data[start]:
            start += 1
