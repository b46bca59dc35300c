# SPDX-License-Identifier: MIT
"""What a path that the user typed means, on the host and in the guest."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from pinfold.spec.reading import read_text
from pinfold.support.errors import unknown

# Before the path of a program that is in the root image, and not on the host.
IN_IMAGE = "rootfs:"
MOUNT_POINTS = ("dev", "proc", "sys", "tmp")
# The last would end the archive.
OWN_NAMES = ("init", "program", "pinfold", "shreds.ko", "TRAILER!!!")
# In the order in which make looks for them.
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")

# What describes a project to each of the other build systems, in the order of preference.
CONFIGURED = ("CMakeLists.txt", "meson.build", "configure", "configure.ac")
CXX_SUFFIXES = (".cc", ".cpp", ".cxx", ".c++")

_MAKEFILE = re.compile(r"(GNUmakefile|[Mm]akefile)(\.(?!([cC]|cc|cpp)$).+)?|.+\.mk")
_SYSTEM = re.compile(r"/(s?bin|etc|lib|usr/(local/)?(s?bin|lib|libexec|games))/")


def is_project(workload: str) -> bool:
    """Whether Point.workload is a folder, or a file that describes a project."""
    named = (name := os.path.basename(workload)) in CONFIGURED or _MAKEFILE.fullmatch(name)
    return workload.startswith("/") and bool(named or os.path.isdir(workload))


def _hint(typed: str) -> str:
    # In TOML's double quotes, the backslash in "data\new" makes a control character.
    if re.search(r"[\\\b\t\n\f\r]", typed):
        return ". Write a path with / between its folders"
    if typed != typed.strip().strip("\"'\u2018\u2019\u201c\u201d"):
        return ". Remove the spaces or quotes around it"
    return ""


def _printable(text: str) -> str:
    """Escape the bytes that are not UTF-8, with which pydantic cannot make a message."""
    return text.encode(errors="backslashreplace").decode()


def check_place(place: str) -> None:
    """Raises ValueError if a user's file cannot be there in the guest."""
    top = place.partition("/")[0]
    if top in MOUNT_POINTS:
        raise ValueError(
            f"/{place} would be hidden, since the guest mounts /{top}. Name it by a relative path "
            f"that does not start with {top}"
        )
    if top in OWN_NAMES:
        raise ValueError(f"/{top} in the guest is pinfold's own. Rename it, or put it in a folder")


def guest_place(typed: str) -> str:
    """Where that path leads from /, which is its own parent. "." is / itself."""
    place = os.path.normpath(f"/{typed.lstrip('/')}").lstrip("/") or "."
    if re.search(r"[^./]/+\.\.(/|$)", typed):
        raise ValueError(f"{typed!r} has .. after a folder's name. Write {os.path.normpath(typed)}")
    check_place(place)
    return place


def check_overlaps(files: Mapping[str, str]) -> None:
    """By place. Raises ValueError if one is where a folder among them has another file."""
    for place, path in files.items() if len(files) > 1 else ():
        for folder in PurePosixPath(place).parents:
            if str(folder) in files:
                other = Path(files[str(folder)], PurePosixPath(place).relative_to(folder))
                if other.exists() and not other.samefile(path):
                    raise ValueError(f"{other} and {path} would both be /{place} in the guest")


@dataclass
class Finder:
    """Looks each path up once, for any number of points. Its methods raise ValueError."""

    base: Path = Path()
    _found: dict[str, tuple[str, bool] | None] = field(default_factory=dict)
    _texts: dict[str, str] = field(default_factory=dict)

    def _shown(self, typed: str) -> str:
        return str(self.base / os.path.expanduser(typed))

    def _look_up(self, typed: str) -> tuple[str, bool] | None:
        """Its absolute path, and whether it is a folder."""
        if typed not in self._found:
            path = self._shown(typed)
            usable = typed and (os.path.isfile(path) or os.path.isdir(path))
            self._found[typed] = (os.path.realpath(path), os.path.isdir(path)) if usable else None
        return self._found[typed]

    def path(self, typed: str) -> str:
        if found := self._look_up(typed):
            return found[0]
        shown = typed and self._shown(typed)
        if os.path.exists(shown):
            raise ValueError(f"{_printable(shown)} is neither a folder nor a regular file")
        raise ValueError(f"there is no folder or file {shown!r}{_hint(typed)}")

    def name_or_file(
        self, kind: str, typed: str, names: Collection[str], *, folders: bool = False
    ) -> str:
        """A built-in name as it is, or else an absolute path."""
        if typed.strip().lower() in names:
            return typed.strip().lower()
        if (found := self._look_up(typed)) and (folders or not found[1]):
            return found[0]
        shown = _printable(self._shown(typed))
        raise ValueError(
            f"{unknown(kind, typed, names)}; or name a file ({shown} is not one)" + _hint(typed)
        )

    def program(self, typed: str, names: Collection[str], *, has_image: bool) -> str:
        """The host has a /bin/sh too, and it is not the one that is meant."""
        if typed.startswith(IN_IMAGE):
            if not has_image:
                raise ValueError(f"{typed} is in a root image, so it needs --rootfs or --package")
            return f"{IN_IMAGE}/{typed.removeprefix(IN_IMAGE).lstrip('/')}"
        if (
            has_image
            and typed.startswith("/")
            and (_SYSTEM.match(typed) or not self._look_up(typed))
        ):
            return IN_IMAGE + typed
        return self.name_or_file("workload", typed, names, folders=True)

    def text(self, path: Path) -> str:
        """Return a file's text, which is then the same for every point. Raises InputError."""
        if str(path) not in self._texts:
            self._texts[str(path)] = read_text(path)
        return self._texts[str(path)]

    def input_file(self, typed: str) -> tuple[str, str]:
        """Its place in the guest, and its path on the host."""
        path = self.path(typed)
        return guest_place(typed), path
