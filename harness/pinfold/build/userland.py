# SPDX-License-Identifier: MIT
"""Guest programs: the libraries, init, built-in workloads and users' own."""

import functools
import re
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
from pinfold.build import cache, libsmv
from pinfold.build.compiler import OWN_FLAGS, cc, includes, key_for
from pinfold.build.steps import step, tool_version
from pinfold.errors import InputError
from pinfold.sources import source
from pinfold.spec.architecture import Architecture

_COMMON = "guest-userland/workloads/common"
# In a source file, or in what the preprocessor made of one.
_USES_VIEWS = re.compile(r"\b(smv|memdom)_lib\.h")


@functools.cache
def _option_checker(workload: Path) -> Path:
    folders = [source(_COMMON), source("guest-userland/libshred")]

    def build(into: Path) -> None:
        files = [workload, *(file for folder in folders for file in sorted(folder.glob("*.c")))]
        flags = [
            "-DONLY_CHECK_OPTIONS",
            "-D_GNU_SOURCE",
            "-ffunction-sections",
            "-Wl,--gc-sections",
            # It ends before any call of libsmv.
            "-Wl,--unresolved-symbols=ignore-all",
            "-static",
        ]
        flags += [f"-I{folder}" for folder in (*includes(), *folders)]
        step(["cc", *flags, "-o", into / "check", *files, "-pthread", "-lm"])

    key = cache.digest(tool_version("cc"), workload, *folders, *includes())
    return cache.artefact("options", key, build) / "check"


def check_arguments(workload: str, args: tuple[str, ...]) -> None:
    """Has a built-in workload's own parser judge them, on the host."""
    if args and (built_in := sources.programs().get(workload)):
        done = subprocess.run([_option_checker(built_in), *args], capture_output=True, check=False)
        if done.returncode:
            raise InputError(f"{workload}: {done.stderr.decode(errors='replace').rstrip()}")


@dataclass(frozen=True)
class Userland:
    architecture: Architecture
    # Give each thread a memory view, without a change to the program.
    thread_views: bool = False

    def _cc(self, *arguments: str | Path) -> list[str | Path]:
        return cc(self.architecture, *arguments)

    def _key(self, *inputs: object) -> str:
        return key_for(self.architecture, *inputs)

    def libraries(self, source_text: str = "") -> list[str | Path]:
        """To follow a static program's own inputs. A program without views gets no libsmv."""
        views = self.thread_views or _USES_VIEWS.search(source_text)
        first = libsmv.link_arguments(self.architecture, self.thread_views) if views else []
        return [*first, self.libshred, "-lm"]

    def _library(self, name: str, folder: Path) -> Path:
        def build(into: Path) -> None:
            files = [*folder.glob("*.c"), *folder.glob(f"*-{self.architecture.name}.S")]
            step(self._cc(*OWN_FLAGS, "-c", *sorted(files)), cwd=into)
            objects = sorted(into.glob("*.o"))
            step([f"{self.architecture.toolchain}ar", "rcsD", into / f"lib{name}.a", *objects])

        return cache.artefact(f"lib{name}", self._key(folder), build) / f"lib{name}.a"

    @cached_property
    def libshred(self) -> Path:
        return self._library("shred", source("guest-userland/libshred"))

    def own_program(self, files: Sequence[Path], *, common: Path | None = None) -> Path:
        """One of the project's. `common` is a folder with a library and its headers."""
        extra: list[str | Path] = [f"-I{common}", self._library("common", common)] if common else []
        headers = sorted({header for file in files for header in file.parent.glob("*.h")})
        libraries = self.libraries("".join(path.read_text() for path in (*files, *headers)))

        def build(into: Path) -> None:
            link = ["-static", "-o", into / "program", *files, *extra, *libraries]
            step(self._cc(*OWN_FLAGS, *link))

        key = self._key(*files, *headers, common, *libraries)
        return cache.artefact("program", key, build) / "program"

    @cached_property
    def init(self) -> Path:
        return self.own_program(sorted(source("guest-userland/init").glob("*.c")))

    def _users_program(self, file: Path) -> Path:
        def compile_to(target: Path) -> None:
            # Named from its own folder, so that __FILE__ is the same wherever that is.
            inputs: list[str | Path] = ["-xc", f"./{file.name}", "-xnone", *self.libraries(text)]
            step(self._cc("-static", "-o", target, *inputs), cwd=file.parent, blame=InputError)

        # The preprocessed text covers every header that it includes.
        text = step(self._cc("-E", "-xc", f"./{file.name}"), cwd=file.parent, blame=InputError)
        key = self._key(text, *self.libraries(text))
        return cache.artefact("program", key, lambda into: compile_to(into / "program")) / "program"

    def shared_libraries(self, *executables: Path) -> dict[str, Path]:
        """What they need from the toolchain, by path in the guest."""
        return {name: path for each in executables for name, path in self._needs(each).items()}

    @property
    def _preload(self) -> dict[str, Path]:
        if not self.thread_views:
            return {}
        return {f"lib/{libsmv.PRELOAD}": libsmv.folder(self.architecture) / libsmv.PRELOAD}

    def _needs(self, executable: Path) -> dict[str, Path]:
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
            libraries |= {f"lib/{name}": found, **self._needs(found)}
        return libraries

    def program_files(self, workload: str) -> dict[str, Path]:
        """The executable as "program", and all that it loads, by path in the guest."""
        if built_in := sources.workloads().get(workload):
            return {"program": self.own_program([built_in], common=source(_COMMON))}
        if driver := sources.applications().get(workload):
            program = Userland(self.architecture).own_program([driver], common=source(_COMMON))
            return {"program": program, **self._preload}
        file = Path(workload)
        if file.suffix.lower() == ".c":
            return {"program": self._users_program(file)}
        try:
            libraries = self._needs(file)
        except ELFError as error:
            raise InputError(
                f"{file} is neither a .c file nor an executable for the {self.architecture.name} "
                f"guest ({error}). Build it with {self.architecture.cc}"
            ) from None
        if self.thread_views and not libraries:
            raise InputError(
                f"{file} is static, so nothing can be preloaded. Link it dynamically, or with the "
                "automatic views that pinfold build names, and leave --thread-views off"
            )
        # A copy, so that a rebuild during a sweep cannot change the program half way.
        kept = cache.artefact(
            "program", cache.digest(file), lambda to: shutil.copy(file, to / "program")
        )
        return {"program": kept / "program", **libraries, **self._preload}
