# SPDX-License-Identifier: MIT
"""What a build found at each path that it asked for. While all of that holds, it is up to date."""

import json
import os
import re
import stat
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pinfold.build import cache, elf, folders
from pinfold.build.sandbox.installed import within
from pinfold.build.sandbox.origin import Origin
from pinfold.support.hashes import file_hash

# What can be at a path. FILE is followed by a hash, and LINK by a relative path.
ABSENT, FOLDER, COMPILED, FILE, LINK = "absent", "folder", "compiled", "file ", "link "
# A file whose contents did not matter.
PRESENT = "present"

# How objects, libraries, executables and LLVM's bitcode begin.
_COMPILED = (elf.MAGIC, b"!<arch>\n", b"!<thin>\n", b"BC\xc0\xde")
_PRECOMPILED_HEADERS = (b"gpch", b"CPCH")
# A compiler's list of what an object depends on, which names the host's files.
_DEPENDENCIES = re.compile(rb"[^\n:]*\.o\b[^\n:]*:")


def kind_of(path: Path) -> str:
    """Return ABSENT, FOLDER, COMPILED or FILE. The notes of an earlier build count as absent."""
    if path.name == ".git" or path.match(".*.cmd"):
        return ABSENT
    if os.path.isdir(path):
        return FOLDER
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return ABSENT
    with path.open("rb") as file:
        head = file.read(512)
    if head.startswith(_PRECOMPILED_HEADERS) or (path.suffix == ".d" and _DEPENDENCIES.match(head)):
        return ABSENT
    return COMPILED if path.name.endswith((".o", ".mod.c")) or head.startswith(_COMPILED) else FILE


def is_environment(folder: Path) -> bool:
    """Return whether it is one of Python's or of conda's."""
    return any(os.path.exists(folder / name) for name in ("pyvenv.cfg", "conda-meta"))


def is_listed(path: Path) -> bool:
    """Return whether a build sees this file or folder when it lists the folder that holds it."""
    if (kind := kind_of(path)) == FOLDER:
        return not (is_environment(path) or os.path.exists(path / "CACHEDIR.TAG"))
    return kind == FILE


def _tool_state(path: str) -> str:
    """Debian's packages keep their files' times, so this is the same after a new installation."""
    try:
        found = os.stat(path)
        if path.endswith("/"):
            return cache.digest(sorted(os.listdir(path)))
    except OSError:
        return ABSENT
    return FOLDER if stat.S_ISDIR(found.st_mode) else f"{found.st_size} {found.st_mtime_ns}"


@dataclass
class Observations:
    origin: Origin
    # The original path of the folder that is built.
    folder: Path
    # The user's paths. Those in the folder are relative, so a copy elsewhere can share the build.
    states: dict[str, str] = field(default_factory=dict)
    listings: dict[str, list[str]] = field(default_factory=dict)
    times: dict[str, int] = field(default_factory=dict)
    # The installed paths. One that ends in / was listed.
    tools: dict[str, str] = field(default_factory=dict)
    # The build would differ if the folder lay elsewhere.
    depends_on_place: bool = False

    def name(self, original: Path) -> str:
        inside = original.is_relative_to(self.folder)
        return str(original.relative_to(self.folder) if inside else original)

    def state(self, original: Path, *, prebuilt: bool = False) -> str:
        """Return what is there now. With `prebuilt`, a compiled file counts as any other."""
        if not (here := self.origin.here(original)):
            return FOLDER if self.origin.root.is_relative_to(original) else ABSENT
        if original.name != ".git" and (target := self.origin.link(original)):
            return LINK + os.path.relpath(target, original.parent)
        kind = kind_of(here)
        is_file = kind == FILE or (kind == COMPILED and prebuilt)
        return FILE + file_hash(here) if is_file else kind

    def listing(self, original: Path) -> list[str]:
        """Return the names that are in a folder now, with a / after each folder's."""
        if here := self.origin.here(original):
            with suppress(OSError):
                found = folders.entries(here, is_listed)
                return [path.name + "/" * path.is_dir() for path in found]
        return []

    def note_tool(self, path: str) -> None:
        if path not in self.tools:
            self.tools[path] = _tool_state(path)

    def save(self, into: Path) -> None:
        place = str(self.folder) if self.depends_on_place else None
        users = [place, self.states, self.listings, _in_order(self.times)]
        (into / "users-files.json").write_text(json.dumps(users))
        (into / "tools.json").write_text(json.dumps(self.tools))

    def still_hold(self, saved: Path) -> bool:
        """Return whether a build would find now what the one in `saved` found."""
        place, states, listings, order = json.loads((saved / "users-files.json").read_bytes())
        if place not in (None, str(self.folder)):
            return False
        for name, state in states.items():
            now = self.state(self.folder / name, prebuilt=state != COMPILED)
            if now != state and not (state == PRESENT and now.startswith(FILE)):
                return False
        if any(self.listing(self.folder / name) != names for name, names in listings.items()):
            return False
        # Make compares the files' times, so their order matters, and nothing else about them.
        files = {name: self.origin.here(self.folder / name) for equal in order for name in equal}
        if _in_order({n: self.origin.time(here) for n, here in files.items() if here}) != order:
            return False
        tools = json.loads((saved / "tools.json").read_bytes())
        return all(_tool_state(path) == state for path, state in tools.items())

    def _is_usual(self, folder: str) -> bool:
        """Every compiler looks into /usr/local, and many tools into $HOME, whatever they build."""
        return within(folder, "/usr") or within(self.origin.home, folder)

    def sources(self, saved: Path) -> list[Path]:
        """Return the user's files, links and folders that the build in `saved` found."""
        states: dict[str, str] = json.loads((saved / "users-files.json").read_bytes())[1]
        found = [
            self.folder / name
            for name, state in states.items()
            if state not in (ABSENT, COMPILED) and not (state == FOLDER and self._is_usual(name))
        ]
        # A link stays one only if its target is kept too.
        targets = filter(None, map(self.origin.link, found))
        found += [each for each in targets if states.get(self.name(each)) == COMPILED]
        return list(filter(None, map(self.origin.here, found)))


def _in_order(times: dict[str, int]) -> list[list[str]]:
    """Return the names from the oldest to the newest, with those of one time in one list."""
    by_time: dict[int, list[str]] = {}
    for name in sorted(times):
        by_time.setdefault(times[name], []).append(name)
    return [by_time[time] for time in sorted(by_time)]
