# SPDX-License-Identifier: MIT
"""Guest programs: those of the sysroot, and those that are linked against it for a point."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pinfold.build import cache, libsmv, native, sysroot
from pinfold.build.compiler import OWN_FLAGS, arch_folder, c_library, cc, key_for
from pinfold.build.monitor import MonitoredLink
from pinfold.build.steps import step
from pinfold.guest import failures
from pinfold.guest.compartments import KEEP_DECLARATIONS, Compartments, headers, included
from pinfold.guest.inputs import changed_meanwhile
from pinfold.guest.linking import Linker
from pinfold.guest.users_c import UsersC
from pinfold.spec.architecture import X86, Architecture
from pinfold.support import sources
from pinfold.support.errors import InputError
from pinfold.support.sources import source

COMMON = "guest-userland/workloads/common"
APPS_COMMON = "guest-userland/apps/common"
# In a source file, or in what the preprocessor made of one.
_USES_VIEWS = re.compile(r"\b(smv|memdom)_lib\.h")


@dataclass(frozen=True)
class Userland:
    architecture: Architecture
    # Give each thread a memory view, without a change to the program.
    thread_views: bool = False
    # Link programs for the multi-variant monitor.
    variants: MonitoredLink | None = None
    # Those two only choose how a program is linked, so what cannot be linked so is not refused.
    baseline: bool = False
    # A library enforces the calls of <shred.h>, in the driver's place.
    user_mode: bool = False
    # The program is for a native run.
    on_host: bool = False

    @property
    def usual_libraries(self) -> list[str | Path]:
        """Return what every program is linked with, last."""
        cores = native.link_arguments() if self.on_host and self.architecture is X86 else []
        return [sysroot.libshred(self.architecture, user_mode=self.user_mode), *cores, "-lm"]

    def _cc(self, *arguments: str | Path) -> list[str | Path]:
        return cc(self.architecture, *arguments)

    def _key(self, *inputs: object) -> str:
        return key_for(self.architecture, c_library(self.architecture), *inputs)

    def _link(
        self,
        run: Callable[[list[str | Path]], object],
        arguments: list[str | Path],
        *inputs: object,
    ) -> Path:
        """Has `run` make a program. `inputs` stand for all that the arguments name."""

        def build(into: Path) -> None:
            words = ["-o", into / "program", *arguments]
            run(self.variants.command(*words) if self.variants else self._cc("-static", *words))
            if self.variants:
                self.variants.strip(into / "program")

        key = self._key(*inputs, *(self.variants.key_inputs() if self.variants else ()))
        return cache.artefact("program", key, build) / "program"

    def libraries(self, source_text: str = "") -> list[str | Path]:
        """To follow a static program's own inputs. A program without views gets no libsmv."""
        views = self.thread_views or _USES_VIEWS.search(source_text)
        if views and self.variants and not self.baseline:
            raise InputError("variants: a program with memory views cannot run under the monitor")
        first = libsmv.link_arguments(self.architecture, self.thread_views) if views else []
        return [*first, *self.usual_libraries]

    def own_program(self, files: Sequence[Path], *, common: bool = False) -> Path:
        """Build one of the project's. With `common`, it gets the library of the workloads."""
        extra = [sysroot.folder(self.architecture) / "lib/pinfold/libcommon.a"] if common else []
        beside = sorted({header for file in files for header in file.parent.glob("*.h")})
        folders = [arch_folder(self.architecture), *([source(COMMON)] if common else [])]
        flags = (*OWN_FLAGS, *(f"-I{folder}" for folder in folders))
        libraries = [
            *Compartments(self.architecture, flags).arguments(files),
            *self.libraries("".join(path.read_text() for path in (*files, *beside))),
        ]
        arguments = [*flags, *files, *extra, *libraries]
        return self._link(step, arguments, *included(files), *beside, *folders, *extra, *libraries)

    @property
    def init(self) -> Path:
        return sysroot.folder(self.architecture) / sysroot.HELPERS / "init"

    def _users_c(self, file: Path, compartments: list[str | Path]) -> UsersC:
        return UsersC(file, self._cc(*headers(compartments)))

    def users_files(self, file: Path) -> list[Path]:
        """Return a .c file, all that it includes, and the sources of its compartments."""
        compartments = Compartments(self.architecture)
        with failures.explaining(file, self.architecture, [file]):
            own = self._users_c(file, compartments.arguments([file]))
            return own.sources() + compartments.sources(file)

    def _users_program(self, file: Path) -> Path:
        def run(command: list[str | Path]) -> None:
            with failures.explaining(file, self.architecture, [file]):
                own.run(command)
            if own.identity(own.preprocessed(KEEP_DECLARATIONS)) != identity:
                raise changed_meanwhile(file)

        with failures.explaining(file, self.architecture, [file]):
            compartments = Compartments(self.architecture).arguments([file])
            own = self._users_c(file, compartments)
            text = own.preprocessed(KEEP_DECLARATIONS)
            identity = own.identity(text)
        libraries = [*compartments, *self.libraries(text)]
        return self._link(run, [*own.arguments, *libraries], identity, *libraries)

    def shared_libraries(self, *executables: Path) -> dict[str, Path]:
        """What they need from the toolchain, by path in the guest."""
        linker, found = Linker(self.architecture), dict[str, Path]()
        for each in executables:
            found |= linker.libraries(linker.parse(each.read_bytes()), each)
        return found

    @property
    def preload(self) -> dict[str, Path]:
        if not self.thread_views:
            return {}
        return {libsmv.PRELOAD: sysroot.folder(self.architecture) / libsmv.PRELOAD}

    def program_files(self, workload: str) -> dict[str, Path]:
        """Build a built-in workload or a .c file. It is "program" among the files returned."""
        if built_in := sources.workloads().get(workload):
            if self.thread_views or self.variants or self.user_mode or self.on_host:
                return {"program": self.own_program([built_in], common=True)}
            return {"program": sysroot.folder(self.architecture) / f"bin/pinfold-{workload}"}
        if launcher := sources.applications().get(workload):
            files = [launcher, *sorted(source(APPS_COMMON).glob("*.c"))]
            program = Userland(self.architecture).own_program(files, common=True)
            return {"program": program, **self.preload}
        return {"program": self._users_program(Path(workload))}
