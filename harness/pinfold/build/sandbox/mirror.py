# SPDX-License-Identifier: MIT
"""A private copy of the user's files, which gets each one when a build first asks for it."""

import os
import re
import shutil
from collections.abc import Collection
from pathlib import Path

from pinfold.build.sandbox.installed import Installed, within
from pinfold.build.sandbox.observations import (
    COMPILED,
    FILE,
    FOLDER,
    LINK,
    PRESENT,
    Observations,
    is_environment,
)
from pinfold.build.sandbox.overlay import Overlay
from pinfold.build.sandbox.tracer import Use
from pinfold.support.errors import InputError
from pinfold.support.hashes import file_hash

MAX_BYTES = 256 << 20
# The built folder's path in the copy is padded to a multiple of this. So where the folder lies
# does not change the size of a program that has the path compiled in.
_PATH_LENGTH = 128
# As in Linux.
_MAX_LINKS = 40
# What realpath() and mkdir -p do to each folder on their way.
_PASSING = (Use.LOOK, Use.CREATE)
# These act on a symbolic link itself, and not on its target.
_ON_THE_NAME = (Use.CREATE, Use.REMOVE, Use.MOVE)
_CHANGING = (*_ON_THE_NAME, Use.ALTER, Use.WRITE)


def _plain(name: str) -> str:
    """Return the name without the spaces and signs that would trip a recipe."""
    return re.sub(r"[^\w.+-]", "+", name, flags=re.ASCII)


class Mirror:
    """The folder `root` stands for /. Paths are strings here, since a build asks for thousands."""

    def __init__(self, scratch: Path, seen: Observations, prebuilt: Collection[Path]) -> None:
        self._scratch, self._seen, self._prebuilt = str(scratch), seen, prebuilt
        self._installed = Installed(seen.folder)
        self._overlay = Overlay(scratch / "installed")
        inner = "".join(f"/{_plain(name)}" for name in seen.folder.parts[1:])
        self.root = f"{scratch}/_" + "_" * (-len(f"{scratch}/_{inner}") % _PATH_LENGTH)
        self.work = self.root + inner
        # The original of each folder in the copy, unless the build made it.
        self._originals = {self.root: Path("/")}
        # The places that have been filled or found absent, and the folders that have been listed.
        self._settled: set[str] = set()
        self._listed: set[str] = set()
        self._bytes = 0
        # The places of the user's files and links, and of the compiled files that were left out.
        self.brought: set[str] = set()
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
        self._seen.states[name] = FILE + file_hash(Path(place))

    def is_settled(self, place: str) -> bool:
        return place in self._settled or place.rpartition("/")[0] not in self._listed

    def forget_unread(self) -> None:
        """Of a file that the build only looked at, note no more than that it is there."""
        for place in self.brought - self.read - self.written:
            folder, _, last = place.rpartition("/")
            name = (
                self._seen.name(self._originals[folder] / last) if folder in self._originals else ""
            )
            if self._seen.states.get(name, "").startswith(FILE):
                self._seen.states[name] = PRESENT
                del self._seen.times[name]

    def _link_to_installed(self, original: Path, place: str) -> None:
        self._installed.add(original)
        self._seen.note_tool(str(original))
        self._seen.depends_on_place = True
        os.symlink(original, place)

    def _bring(self, folder: str, name: str) -> None:
        """Do this once for each place, so that what the build changes or removes stays so."""
        place = f"{folder}/{name}"
        if place in self._settled or folder not in self._originals:
            return
        self._settled.add(place)
        original = self._originals[folder] / name
        if is_environment(original) and not self._seen.origin.is_moved:
            self._link_to_installed(original, place)
            return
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
            self.brought.add(place)
        elif state.startswith(LINK):
            target = os.path.normpath(original.parent / state.removeprefix(LINK))
            in_place = self._installed.is_tool(target) or self._installed.is_own(target)
            os.symlink(target if in_place else self.root + target, place)
            self.brought.add(place)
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
            del self._originals[folder]

    def _before_removing(self, folder: str) -> None:
        """Only an empty folder can go. One that then takes its name is the build's own."""
        self._list(folder)
        if folder in self._listed and os.path.isdir(folder) and not os.listdir(folder):
            self._originals.pop(folder, None)

    def _before_creating(self, place: str) -> None:
        """The link to an old product is made anew with the product."""
        if place in self.brought and os.path.realpath(place) in self.left_out:
            self.brought.remove(place)
            os.unlink(place)

    def _follow(self, path: str, *, to_the_end: bool) -> str:
        """Bring all that lies on the path, as the kernel would walk it. Return where it ends."""
        place, links, names = "", 0, path.rstrip("/").split("/")[::-1]
        while names and links < _MAX_LINKS:
            if (name := names.pop()) == "..":
                place = place.rpartition("/")[0]
            elif name not in ("", "."):
                self._bring(place, name)
                is_link = within(place, self.root) and os.path.islink(f"{place}/{name}")
                if is_link and (names or to_the_end):
                    target = os.readlink(f"{place}/{name}")
                    names += target.split("/")[::-1]
                    place, links = "" if target.startswith("/") else place, links + 1
                else:
                    place = f"{place}/{name}"
        return place

    def _in_place(self, use: Use, path: str) -> str | None:
        """Return what to use for a path that is not the user's: itself, unless it is changed."""
        plain = "/" + os.path.normpath(path).lstrip("/")
        if self._installed.is_own(plain):
            return path
        if self._installed.is_tool(plain):
            self._installed.follow_command(plain)
            self._seen.note_tool(path.rstrip("/") + "/" * (use is Use.LIST))
        elif use not in _PASSING or not (
            self._installed.is_on_the_way(plain) or within(self._scratch, plain)
        ):
            return None
        return self._overlay.take(plain) if use in _CHANGING else self._overlay.find(plain) or path

    def prepare(self, use: Use, path: str) -> str | None:
        """Make an absolute path ready for use. Return the one to use instead, if there is one."""
        redirected = not within(path, self._scratch)
        if redirected and (found := self._in_place(use, path)):
            return None if found == path else found
        copied = self.root + path if redirected else path
        if use is not Use.LINK_TO and within(copied, self.root):
            place = self._follow(copied, to_the_end=use not in _ON_THE_NAME)
            self._note(use, place, redirected)
            # A link in the copy may lead out of it.
            found = None if within(place, self._scratch) else self._in_place(use, place)
            if found and found != place:
                return found
        return copied if redirected else None

    def _note(self, use: Use, place: str, redirected: bool) -> None:
        match use:
            case Use.LIST:
                self._list(place)
            case Use.MOVE:
                self._bring_all(place)
            case Use.REMOVE:
                self._before_removing(place)
            case Use.CREATE:
                self._before_creating(place)
        if use in (Use.READ, Use.ALTER, Use.MOVE):
            self.read.add(place)
        elif use in _CHANGING:
            self.written.add(place)

        # The folder's place matters if an absolute path leads into it, or a relative one out of it.
        only_passed = use in _PASSING and not redirected and within(self.work, place)
        if redirected == within(place, self.work) and not only_passed:
            self._seen.depends_on_place = True
