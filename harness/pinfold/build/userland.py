# SPDX-License-Identifier: MIT
"""Guest programs: the libraries, init, built-in workloads and users' own."""

import functools
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile

from pinfold import sources
from pinfold.build import cache
from pinfold.build.steps import step, tool_version
from pinfold.errors import InputError
from pinfold.sources import source
from pinfold.spec.architecture import Architecture

_FLAGS = ["-O2", "-pthread"]
_OWN_FLAGS = ["-D_GNU_SOURCE", "-Wall", "-Wextra", "-Wno-unused-parameter", "-Werror"]


def _includes() -> list[Path]:
    return [source("guest-userland/include"), source("guest-kernel/uapi")]


@functools.cache
def _option_checker(workload: Path) -> Path:
    folders = [workload.with_name("common"), source("guest-userland/libshred")]

    def build(into: Path) -> None:
        files = [workload, *(file for folder in folders for file in sorted(folder.glob("*.c")))]
        flags = [
            "-DONLY_CHECK_OPTIONS",
            "-D_GNU_SOURCE",
            "-ffunction-sections",
            "-Wl,--gc-sections",
        ]
        flags += [f"-I{folder}" for folder in (*_includes(), *folders)]
        step(["cc", *flags, "-o", into / "check", *files, "-pthread", "-lm"])

    key = cache.digest(tool_version("cc"), workload, *folders, *_includes())
    return cache.artefact("options", key, build) / "check"


def check_arguments(workload: str, args: tuple[str, ...]) -> None:
    """Has a built-in workload's own parser judge them, on the host."""
    if args and (built_in := sources.workloads().get(workload)):
        done = subprocess.run([_option_checker(built_in), *args], capture_output=True, check=False)
        if done.returncode:
            raise InputError(f"{workload}: {done.stderr.decode(errors='replace').rstrip()}")


@dataclass(frozen=True)
class Userland:
    architecture: Architecture

    def _cc(self, *arguments: str | Path) -> list[str | Path]:
        includes = [f"-I{folder}" for folder in _includes()]
        return [self.architecture.cc, *_FLAGS, *includes, *arguments]

    def _key(self, *inputs: object) -> str:
        return cache.digest(
            tool_version(self.architecture.cc), _FLAGS, _OWN_FLAGS, *_includes(), *inputs
        )

    def _library(self, name: str, folder: Path) -> Path:
        def build(into: Path) -> None:
            files = [*folder.glob("*.c"), *folder.glob(f"*-{self.architecture.name}.S")]
            step(self._cc(*_OWN_FLAGS, "-c", *sorted(files)), cwd=into)
            objects = sorted(into.glob("*.o"))
            step([f"{self.architecture.toolchain}ar", "rcsD", into / f"lib{name}.a", *objects])

        return cache.artefact(f"lib{name}", self._key(folder), build) / f"lib{name}.a"

    @cached_property
    def libshred(self) -> Path:
        return self._library("shred", source("guest-userland/libshred"))

    def own_program(self, files: Sequence[Path], *, common: Path | None = None) -> Path:
        """One of the project's. `common` is a folder with a library and its headers."""
        extra: list[str | Path] = [f"-I{common}", self._library("common", common)] if common else []

        def build(into: Path) -> None:
            link = ["-static", "-o", into / "program", *files, *extra, self.libshred, "-lm"]
            step(self._cc(*_OWN_FLAGS, *link))

        headers = sorted({header for file in files for header in file.parent.glob("*.h")})
        key = self._key(*files, *headers, common, self.libshred)
        return cache.artefact("program", key, build) / "program"

    @cached_property
    def init(self) -> Path:
        return self.own_program(sorted(source("guest-userland/init").glob("*.c")))

    def _users_program(self, file: Path) -> Path:
        def compile_to(target: Path) -> None:
            # Named from its own folder, so that __FILE__ is the same wherever that is.
            inputs = ["-xc", f"./{file.name}", "-xnone", str(self.libshred), "-lm"]
            step(self._cc("-static", "-o", target, *inputs), cwd=file.parent, blame=InputError)

        # The preprocessed text covers every header that it includes.
        text = step(self._cc("-E", "-xc", f"./{file.name}"), cwd=file.parent, blame=InputError)
        key = self._key(text, self.libshred)
        return cache.artefact("program", key, lambda into: compile_to(into / "program")) / "program"

    def _shared_libraries(self, executable: Path) -> dict[str, Path]:
        """What it needs from the toolchain, by path in the guest."""
        needs: list[str] = []
        with executable.open("rb") as file:
            elf = ELFFile(file)
            if elf["e_machine"] != self.architecture.elf_machine or elf["e_type"] == "ET_REL":
                raise ELFError(f"it is {elf['e_type']} for {elf['e_machine']}")
            for segment in elf.iter_segments("PT_DYNAMIC"):
                assert isinstance(segment, DynamicSegment)
                needs += [vars(tag)["needed"] for tag in segment.iter_tags("DT_NEEDED")]

        libraries: dict[str, Path] = {}
        for name in needs:
            found = Path(step([self.architecture.cc, f"-print-file-name={name}"]).strip())
            if not found.is_absolute():
                raise InputError(
                    f"{executable} needs {name}, which the guest lacks. Link it -static"
                )
            libraries |= {f"lib/{name}": found, **self._shared_libraries(found)}
        return libraries

    def program_files(self, workload: str) -> dict[str, Path]:
        """The executable as "program", and all that it loads, by path in the guest."""
        if built_in := sources.workloads().get(workload):
            return {"program": self.own_program([built_in], common=built_in.with_name("common"))}
        file = Path(workload)
        if file.suffix.lower() == ".c":
            return {"program": self._users_program(file)}
        try:
            libraries = self._shared_libraries(file)
        except ELFError as error:
            raise InputError(
                f"{file} is neither a .c file nor an executable for the {self.architecture.name} "
                f"guest ({error}). Build it with {self.architecture.cc}"
            ) from None
        # A copy, so that a rebuild during a sweep cannot change the program half way.
        kept = cache.artefact(
            "program", cache.digest(file), lambda to: shutil.copy(file, to / "program")
        )
        return {"program": kept / "program", **libraries}
