# SPDX-License-Identifier: MIT
"""A point's program, of whichever kind, with all that it loads."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from elftools.common.exceptions import ELFError

from pinfold.build import cache, elf
from pinfold.build.elf import Elf
from pinfold.build.static_tools import busybox
from pinfold.guest import borders, cpio, shell
from pinfold.guest.filesystem import FileSystem
from pinfold.guest.inputs import snapshot, snapshot_of
from pinfold.guest.linking import Linker
from pinfold.guest.project import Build, Project
from pinfold.guest.userland import Userland
from pinfold.spec.paths import CXX_SUFFIXES, IN_IMAGE, is_project
from pinfold.support import sources
from pinfold.support.errors import InputError

CLIENT = "pinfold/client"
_INTERPRETER = re.compile(rb"#![ \t]*([^ \t\n]*)")


def is_compiled_here(workload: str) -> bool:
    """Whether it is built in, or one file of C or C++."""
    is_c = workload.startswith("/") and workload.lower().endswith((".c", *CXX_SUFFIXES))
    return workload in sources.programs() or (is_c and not is_project(workload))


@dataclass(frozen=True)
class Programs:
    userland: Userland
    # From image.prepared.
    image: Path | None = None
    _made: dict[Build, tuple[Path, dict[str, Path]]] = field(default_factory=dict)

    @cached_property
    def system(self) -> FileSystem | None:
        return FileSystem.of_image(self.image) if self.image else None

    def linker(self, inputs: Mapping[str, Path], made: Mapping[str, Path] | None = None) -> Linker:
        is_debians = bool(self.userland.packages)
        return Linker(self.userland.architecture, inputs, self.system, made or {}, is_debians)

    def _make(self, build: Build) -> tuple[Path, dict[str, Path]]:
        """The executable, and the libraries that come with it."""
        workload = build.workload
        if is_compiled_here(workload):
            files = self.userland.program_files(workload)
            return files.pop("program"), files
        if workload.startswith(IN_IMAGE):
            return self._from_image(workload.removeprefix(IN_IMAGE)), {}
        if is_project(workload):
            made = Project.of(build, self.userland).build()
            return made.program, made.libraries
        return snapshot(Path(workload)), {}

    def files(self, build: Build, inputs: Mapping[str, Path]) -> dict[str, Path]:
        """The executable as "program", and what must be added for it, by path in the guest."""
        if build not in self._made:
            self._made[build] = self._make(build)
        (program, libraries), workload = self._made[build], build.workload
        if not is_compiled_here(workload):
            libraries = self.loaded_by(program, workload, inputs, libraries)
        elif self.userland.variants or (self.userland.is_dynamic and workload.startswith("/")):
            libraries = libraries | self.loaded_by(program, workload, inputs)
        return {"program": program, **libraries}

    def preloaded(
        self, names: Sequence[str] | None, own: Mapping[str, Path], inputs: Mapping[str, Path]
    ) -> dict[str, Path]:
        """Return what the libraries in LD_PRELOAD need. The loader would skip a missing one."""
        if not names:
            return {}
        linker, data = self.linker(inputs), cpio.contents(own["program"])
        if elf.machine(data) and not linker.parse(data).loader:
            raise InputError("env: the program is static, so LD_PRELOAD would do nothing")
        program = Elf("", "", is_executable=False, loader=None, needed=list(names))
        return linker.libraries(program, "LD_PRELOAD")

    def borders(self, names: str, own: Mapping[str, Path], inputs: Mapping[str, Path]) -> Path:
        libraries = {place: path for place, path in own.items() if ".so" in place}
        program = self._interpreter(cpio.contents(own["program"]), "the program")
        return borders.file_for(names, self.linker(inputs, libraries).loaded(program))

    def _from_image(self, path: str) -> Path:
        assert self.image
        assert self.system
        entry = self.system.find(path)
        if not entry or not entry.is_file:
            name = path.rpartition("/")[2]
            namesakes = [each for each in self.system.entries if each.endswith(f"/{name}")]
            hint = f" It has /{namesakes[0]}" if namesakes and not entry else ""
            holder = "the packages' image" if self.userland.packages else "the root image"
            raise InputError(f"{holder} has no program {path}.{hint}".removesuffix("."))
        if not entry.mode & 0o111:
            raise InputError(f"{path} in the root image is not executable")
        return snapshot_of(entry.data, cache.digest(self.image, self.system.resolve(path)))

    def _interpreter(self, script: bytes | memoryview, shown: str) -> bytes | memoryview:
        """An executable is its own."""
        if not (line := _INTERPRETER.match(bytes(script[:256]))):
            return script
        path = line[1].decode(errors="replace")
        if path.endswith("\r"):
            raise InputError(f"{shown} has Windows line ends. Save it with LF")
        if not self.system and path == f"/{shell.PLACE}":
            return cpio.contents(busybox(self.userland.architecture))
        if not self.system:
            raise InputError(
                f"{shown} is a script, and the guest has no {path}. Bring one with --package or "
                "--rootfs"
            )
        if not (entry := self.system.find(path)):
            raise InputError(f"{shown} is a script for {path}, which the root image lacks")
        return entry.data

    def loaded_by(
        self,
        program: Path,
        workload: str,
        inputs: Mapping[str, Path],
        made: Mapping[str, Path] | None = None,
    ) -> dict[str, Path]:
        architecture, shown = self.userland.architecture, workload.removeprefix(IN_IMAGE)
        linker = self.linker(inputs, made)
        try:
            found = linker.parse(self._interpreter(cpio.contents(program), shown))
        except ELFError as error:
            raise InputError(
                f"{shown} is neither a .c file, a project nor an executable for the "
                f"{architecture.name} guest ({error}). Build it with {architecture.cc}"
            ) from None
        if not found.needed:
            # A project has been linked with them.
            if self.userland.thread_views and not (is_project(workload) or self.userland.baseline):
                raise InputError(
                    f"{shown} is static, so nothing can be preloaded. Link it dynamically, or with "
                    "the automatic views that pinfold build names, and leave --thread-views off"
                )
            return {}
        added = linker.libraries(found, shown)
        for path in self.userland.preload.values():
            added |= linker.libraries(linker.parse(cpio.contents(path)), "--thread-views")
        return added | self.userland.preload
