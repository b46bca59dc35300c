# SPDX-License-Identifier: MIT
"""A guest's root file system, put together on the host."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pinfold.guest import cpio
from pinfold.guest.cpio import FOLDER, Entry
from pinfold.support.errors import InputError

# The place of the root image among a guest's files. Like every place that ends in /, it stands
# for a folder, and its file is an archive.
IMAGE = "/"

_PAGE_BYTES = 4096
_MAX_LINKS = 40


def is_archive(place: str) -> bool:
    return place.endswith("/")


def unpacked(place: str, path: Path) -> list[tuple[str, Entry]]:
    """What one of a guest's files puts there. An archive's names are whole paths."""
    data = cpio.contents(path)
    return list(cpio.read(data)) if is_archive(place) else [(place, Entry.file(data))]


def bytes_in_memory(entries: Iterable[Entry]) -> int:
    return sum(-(-max(len(entry.data), 1) // _PAGE_BYTES) * _PAGE_BYTES for entry in entries)


@dataclass
class FileSystem:
    # No name leads through a link, and each comes after its folder's. So an unpacker need not
    # replace anything, which the one on gem5 cannot.
    entries: dict[str, Entry] = field(default_factory=dict)

    @classmethod
    def of_image(cls, image: Path) -> "FileSystem":
        return cls(dict(unpacked(IMAGE, image)))

    @classmethod
    def of_files(cls, files: Mapping[str, Path], empty_folders: Iterable[str] = ()) -> "FileSystem":
        """The root image, if there is one, with the other files over it."""
        system = cls.of_image(files[IMAGE]) if IMAGE in files else cls()
        parents = (str(each) for name in files for each in Path(name).parents[:-1])
        folders = {*empty_folders, *parents}
        for folder in sorted(folders):
            if folder.partition("/")[0] != "lib64":  # It may be a link.
                system.put(folder, FOLDER)
        if "lib" in folders and IMAGE not in files:
            # Where an x86-64 executable looks for its loader.
            system.put("lib64", Entry.link("lib"))
        for place, path in files.items():
            for name, entry in unpacked(place, path) if place != IMAGE else ():
                system.put(name, entry)
        return system

    def resolve(self, path: str) -> str:
        """Where it leads once links are followed, whether or not anything is there."""
        done: list[str] = []
        left, links = path.split("/")[::-1], 0
        while left:
            part = left.pop()
            entry = self.entries.get("/".join([*done, part]))
            if part == "..":
                del done[-1:]
            elif entry and (target := entry.target):
                if (links := links + 1) > _MAX_LINKS:
                    raise InputError(f"/{path.lstrip('/')} leads into a loop of links")
                left += target.split("/")[::-1]
                done = [] if target.startswith("/") else done
            elif part not in ("", "."):
                done.append(part)
        return "/".join(done)

    def find(self, path: str) -> Entry | None:
        return self.entries.get(self.resolve(path))

    def put(self, path: str, entry: Entry) -> str:
        """Takes the place of a file or a link, and returns its name. Folders are merged."""
        folder, _, last = path.rpartition("/")
        name = (
            self.resolve(path) if entry.is_folder else f"{self.resolve(folder)}/{last}".strip("/")
        )
        if not name:
            return name
        parent = name.rpartition("/")[0]
        if parent and not self.entries.get(parent, Entry(0)).is_folder:
            self.put(parent, FOLDER)
        present = self.entries.get(name, entry)
        if present.is_folder != entry.is_folder:
            raise InputError(f"/{name} would be both a folder and a file in the guest")
        self.entries[name] = present if present.is_folder else entry
        return name
