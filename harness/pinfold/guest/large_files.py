# SPDX-License-Identifier: MIT
"""Files that do not fit the guest's memory. They stay in one file on the host, the store.

guest-kernel/inputs reads the store, and init mounts each file over an empty one.
"""

import json
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from pinfold.build import cache
from pinfold.guest.cpio import Entry
from pinfold.guest.filesystem import FileSystem

# Among a guest's files. The store lies beside it.
TABLE = "pinfold/large-files"
# The name under which QEMU offers the store.
ITEM = "opt/pinfold/inputs"
_SMALLEST_BYTES = 256 << 10


def choose(files: Mapping[str, Path], needed_early: Collection[str]) -> dict[str, Entry]:
    """Return those of a guest's files that go into the store, by their paths in the guest."""
    return {
        name: entry
        for name, entry in FileSystem.of_files(files).entries.items()
        if entry.is_file and len(entry.data) >= _SMALLEST_BYTES and name not in needed_early
    }


def table_of(chosen: Mapping[str, Entry], sources: Mapping[str, Path]) -> Path:
    """Write the store of these entries, which come from `sources`, and return its table."""

    def write(into: Path) -> None:
        table = {}
        with (into / "store").open("wb") as store:
            for name, entry in chosen.items():
                table[f"/{name}"] = f"{store.tell()} {len(entry.data)} {entry.mode & 0o7777:o}"
                store.write(entry.data)
        (into / "table").write_text(json.dumps(table))

    key = cache.digest(list(chosen), list(sources), *sources.values())
    return cache.artefact("large-files", key, write) / "table"


def store_of(files: Mapping[str, Path]) -> Path | None:
    return files[TABLE].with_name("store") if TABLE in files else None


def take_out(system: FileSystem, files: Mapping[str, Path]) -> list[str]:
    """Empty the files that are in the store. Return each one's path and its mount's source."""
    table: dict[str, str] = json.loads(files[TABLE].read_text()) if TABLE in files else {}
    for path in table:
        system.entries[path[1:]] = replace(system.entries[path[1:]], data=b"")
    return [word for pair in table.items() for word in pair]
