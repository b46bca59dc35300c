# SPDX-License-Identifier: MIT
"""A private copy of the user's files, which gets each one when a build first asks for it."""

import os
import re
import shutil
from collections.abc import Collection
from pathlib import Path

from pinfold.build import cache
from pinfold.build.sandbox.installed import Installed, within
from pinfold.build.sandbox.observations import COMPILED, FILE, FOLDER, LINK, Observations
from pinfold.build.sandbox.tracer import Use
from pinfold.errors import InputError

MAX_BYTES = 256 << 20
# The built folder's path in the copy is padded to a multiple of this. So where the folder lies
# does not change the size of a program that has the path compiled in.
_PATH_LENGTH = 128
# As in Linux.
_MAX_LINKS = 40
# What realpath() and mkdir -p do to each folder on their way. It cannot harm one that is not empty.
_PASSING = (Use.LOOK, Use.WRITE)


def _plain(name: str) -> str:
    """Return the name without the spaces and signs that would trip a recipe."""
    return re.sub(r"[^\w.+-]", "+", name, flags=re.ASCII)


class Mirror:
    """The folder `root` stands for /. Paths are strings here, since a build asks for thousands."""

    def __init__(self, scratch: Path, seen: Observations, prebuilt: Collection[Path]) -> None:
        self._scratch, self._seen, self._prebuilt = str(scratch), seen, prebuilt
        self._installed = Installed(seen.folder)
        inner = "".join(f"/{_plain(name)}" for name in seen.folder.parts[1:])
        self.root = f"{scratch}/_" + "_" * (-len(f"{scratch}/_{inner}") % _PATH_LENGTH)
        self.work = self.root + inner
        # The original of each folder in the copy, unless the build made it.
        self._originals = {self.root: Path("/")}
        # The places that have been filled or found absent, and the folders that have been listed.
        self._settled: set[str] = set()
        self._listed: set[str] = set()
        self._bytes = 0
        # The compiled files that were left out, and those of them that were read or written.
        self.left_out: dict[str, Path] = {}
        self.read: set[str] = set()
        self.written: set[str] = set()

        os.mkdir(self.root)
        for folder in (seen.folder, Path("/tmp")):
            self._make_folders(folder)

    def _make_folders(self, original: Path) -> None:
        place = self.root
        for name in original.parts[1:]:
            parent, place = place, f"{place}/{_plain(name)}"
            if place not in self._settled:
                os.mkdir(place)
                if name != _plain(name):
                    os.symlink(place, f"{parent}/{name}")
                self._settled |= {place, f"{parent}/{name}"}
                self._originals[place] = self._originals[parent] / name

    def _copy(self, original: Path, place: str) -> None:
        origin, name = self._seen.origin, self._seen.name(original)
        here = origin.here(original)
        assert here
        self._bytes += here.stat().st_size
        if self._bytes > MAX_BYTES:
            raise InputError(
                f"with {here}, the build reads more than the limit of {MAX_BYTES >> 20} MiB"
            )
        self._seen.times[name] = time = origin.time(here)
        shutil.copyfile(here, place)
        # Any file may be a script, and a mode is no part of the content.
        os.chmod(place, 0o755)
        os.utime(place, ns=(time, time))
        # The hash is the copy's, in case the original is being edited.
        self._seen.states[name] = FILE + cache.file_hash(Path(place))

    def _bring(self, folder: str, name: str) -> None:
        """Do this once for each place, so that what the build changes or removes stays so."""
        place = f"{folder}/{name}"
        if place in self._settled or folder not in self._originals:
            return
        self._settled.add(place)
        original = self._originals[folder] / name
        state = self._seen.state(original, prebuilt=original in self._prebuilt)
        self._seen.states[self._seen.name(original)] = state
        # A stand-in from _list() is filled where it is, for a tool may be reading its folder.
        if os.path.isfile(place) and not state.startswith(FILE):
            os.unlink(place)

        if state == FOLDER:
            os.makedirs(place, exist_ok=True)
            self._originals[place] = original
        elif state.startswith(FILE):
            self._copy(original, place)
        elif state.startswith(LINK):
            target = os.path.normpath(original.parent / state.removeprefix(LINK))
            in_place = self._installed.is_tool(target) or self._installed.is_own(target)
            os.symlink(target if in_place else self.root + target, place)
        elif state == COMPILED:
            self.left_out[place] = original

    def _list(self, folder: str) -> None:
        """Show each name by an empty stand-in. Nothing can read one without asking for it."""
        if folder in self._listed or folder not in self._originals or not os.path.isdir(folder):
            return
        self._listed.add(folder)
        original = self._originals[folder]
        names = self._seen.listings[self._seen.name(original)] = self._seen.listing(original)
        for name in (*names, *(each.name for each in self._prebuilt if each.parent == original)):
            place = Path(folder, name)
            if self._seen.origin.link(original / place.name):
                self._bring(folder, place.name)
            elif str(place) not in self._settled:
                place.mkdir() if name.endswith("/") else place.touch()

    def _bring_all(self, folder: str) -> None:
        """Fill a folder that is about to be renamed."""
        if folder in self._originals and os.path.isdir(folder):
            self._list(folder)
            for name in os.listdir(folder):
                self._bring(folder, name)
                self._bring_all(f"{folder}/{name}")

    def _follow(self, path: str) -> str:
        """Bring all that lies on the path, as the kernel would walk it. Return where it ends."""
        place, links, names = "", 0, path.split("/")[::-1]
        while names and links < _MAX_LINKS:
            if (name := names.pop()) == "..":
                place = place.rpartition("/")[0]
            elif name not in ("", "."):
                self._bring(place, name)
                if within(place, self.root) and os.path.islink(f"{place}/{name}"):
                    target = os.readlink(f"{place}/{name}")
                    names += target.split("/")[::-1]
                    place, links = "" if target.startswith("/") else place, links + 1
                else:
                    place = f"{place}/{name}"
        return place

    def _is_used_in_place(self, use: Use, path: str) -> bool:
        plain = "/" + os.path.normpath(path).lstrip("/")
        if self._installed.is_own(plain):
            return True
        if self._installed.is_tool(plain):
            self._installed.follow_command(plain)
            self._seen.note_tool(path.rstrip("/") + "/" * (use is Use.LIST))
            return True
        return use in _PASSING and (
            self._installed.is_on_the_way(plain) or within(self._scratch, plain)
        )

    def prepare(self, use: Use, path: str) -> str | None:
        """Make an absolute path ready for use. Return its place in the copy, if it is outside."""
        redirected = not within(path, self._scratch)
        if redirected and self._is_used_in_place(use, path):
            return None
        copied = self.root + path if redirected else path
        if use is not Use.LINK_TO and within(copied, self.root):
            self._note(use, self._follow(copied), redirected)
        return copied if redirected else None

    def _note(self, use: Use, place: str, redirected: bool) -> None:
        if not within(place, self.root):
            self._is_used_in_place(use, place)
        elif use is Use.LIST:
            self._list(place)
        elif use is Use.MOVE:
            self._bring_all(place)
        if use in (Use.READ, Use.MOVE):
            self.read.add(place)
        elif use is Use.WRITE:
            self.written.add(place)

        # The folder's place matters if an absolute path leads into it, or a relative one out of it.
        only_passed = use in _PASSING and not redirected and within(self.work, place)
        if redirected == within(place, self.work) and not only_passed:
            self._seen.depends_on_place = True
