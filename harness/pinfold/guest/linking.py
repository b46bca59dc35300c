# SPDX-License-Identifier: MIT
"""Finds the shared libraries that a program will ask the guest's loader for."""

import posixpath
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from elftools.common.exceptions import ELFError

from pinfold.build import cache, elf
from pinfold.build.elf import Elf
from pinfold.build.steps import step
from pinfold.guest import cpio
from pinfold.guest.filesystem import FileSystem, is_archive, unpacked
from pinfold.guest.inputs import snapshot_of
from pinfold.spec.architecture import Architecture
from pinfold.support.errors import InputError
from pinfold.support.memo import per_command

# Holds the user's own libraries, and is on the loader's path.
OWN_LIBRARIES = "pinfold/lib"

# glibc loads this by itself for pthread_exit, pthread_cancel and backtrace.
_GLIBC, _UNWINDER = "libc.so.6", "libgcc_s.so.1"


@per_command
def _in_toolchain(architecture: Architecture, name: str) -> Path | None:
    found = Path(step([architecture.cc, f"-print-file-name={name}"]).strip())
    return found if found.is_absolute() and found.is_file() else None


@dataclass(frozen=True)
class Linker:
    """Takes a library from the user's files, or else from the image, or with none the toolchain."""

    architecture: Architecture
    # As in Guest.files.
    inputs: Mapping[str, Path] = field(default_factory=dict)
    image: FileSystem | None = None
    # What a project made besides its program, which goes into the guest only if it is needed.
    made: Mapping[str, Path] = field(default_factory=dict)
    # The image is of Debian's packages, with which the toolchain's libraries fit.
    is_debians: bool = False

    def parse(self, data: bytes | memoryview) -> Elf:
        """Raises ELFError."""
        found = Elf.parse(data)
        if found.machine != self.architecture.elf_machine or found.kind == "ET_REL":
            raise ELFError(f"it is {found.kind} for {found.machine}")
        return found

    @property
    def _brought(self) -> dict[str, Path]:
        return {**self.inputs, **self.made}

    @cached_property
    def _own(self) -> dict[str, tuple[str, str, bytes | memoryview]]:
        """By file name: the place that brought it, its path in the guest, and its bytes."""
        return {
            posixpath.basename(name): (place, name, entry.data)
            for place, path in self._brought.items()
            for name, entry in unpacked(place, path)
            if elf.machine(entry.data) == self.architecture.elf_machine
        }

    def _from_image(self, name: str) -> bytes | memoryview | None:
        """From any folder, since only the image's own loader knows where it looks."""
        assert self.image
        paths = (each for each in self.image.entries if each.endswith(f"/{name}"))
        return next((entry.data for entry in map(self.image.find, paths) if entry), None)

    def libraries(self, program: Elf, shown: object) -> dict[str, Path]:
        """What must be added to the guest for it, by path there."""
        if program.loader and self.image and not self.image.find(program.loader):
            raise InputError(
                f"{shown} needs the loader {program.loader}, which the root image lacks. Link it "
                "-static, or build it with the image's toolchain"
            )
        added: dict[str, Path] = {}
        seen: set[str] = set()

        def add(needed: list[str]) -> None:
            for name in needed:
                if name not in seen:
                    seen.add(name)
                    try:
                        add(self.parse(self._find(name, added, shown)).needed)
                    except ELFError as error:
                        raise InputError(f"{shown} cannot load {name}: {error}") from None

        add(program.needed)
        if _GLIBC in seen:
            add([_UNWINDER])
        return added

    def loaded(self, program: bytes | memoryview) -> list[bytes | memoryview]:
        """Return it and its libraries, in the order in which the loader searches them."""
        files, seen = [program], set[str]()
        for data in files:
            needed = [name for name in self.parse(data).needed if name not in seen]
            seen.update(needed)
            files += [self._find(name, {}, "the program") for name in needed]
        return files

    def libraries_of_inputs(self) -> dict[str, Path]:
        """Return what the executables among the user's files load, so that a program can start one.

        A file whose libraries are not all there may be mere data, and is passed over.
        """
        added: dict[str, Path] = {}
        for place, _, data in self._own.values():
            with suppress(ELFError, InputError):
                if not is_archive(place) and (found := self.parse(data)).loader:
                    added |= self.libraries(found, place)
        return added

    def _find(self, needed: str, added: dict[str, Path], shown: object) -> bytes | memoryview:
        name = posixpath.basename(needed)
        if name in self._own:
            place, inner, data = self._own[name]
            path = self._brought[place]
            copy = snapshot_of(data, cache.digest(path, inner)) if is_archive(place) else path
            # The loader does not search for a name that has a slash.
            where = needed if "/" in needed else f"{OWN_LIBRARIES}/{name}"
            if (where := FileSystem().resolve(where)) != inner or place not in self.inputs:
                added[where] = copy
            return data
        if self.image and (found := self._from_image(name)):
            return found
        may_be_ours = not self.image or self.is_debians or needed == _UNWINDER
        if may_be_ours and (library := _in_toolchain(self.architecture, needed)):
            added[f"lib/{name}"] = library
            return cpio.contents(library)
        raise InputError(
            f"{shown} needs {needed}, which the {'root image' if self.image else 'guest'} lacks. "
            f"Link it -static, or bring the library for {self.architecture.name} with --file "
            "or --package"
        )
