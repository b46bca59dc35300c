# SPDX-License-Identifier: MIT
"""Guest programs: those of the sysroot, and those that are linked against it for a point."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pinfold.build import cache, libsmv, native, sysroot
from pinfold.build.compiler import OWN_FLAGS, arch_folder, c_library, cc, cxx, key_for
from pinfold.build.monitor import MonitoredLink
from pinfold.build.steps import step, tool_version
from pinfold.guest import apps, failures
from pinfold.guest.compartments import KEEP_DECLARATIONS, Compartments, headers, included
from pinfold.guest.inputs import changed_meanwhile
from pinfold.guest.linking import Linker
from pinfold.guest.packages import Packages
from pinfold.guest.users_c import UsersC, is_cxx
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
    packages: Packages | None = None
    # LD_PRELOAD is set, if only to nothing.
    preloads: bool = False

    @property
    def is_dynamic(self) -> bool:
        """Whether the user's own code is linked dynamically, unless it calls the views' library."""
        return bool(self.packages or self.preloads)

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
        compiler: list[str | Path] | None = None,
    ) -> Path:
        """Has `run` make a program. `inputs` stand for all that the arguments name."""

        def build(into: Path) -> None:
            words = ["-o", into / "program", *arguments]
            plain = [*(compiler or self._cc("-static")), *words]
            run(self.variants.command(*words) if self.variants else plain)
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

    def own_program(self, files: Sequence[Path], *others: str | Path, common: bool = False) -> Path:
        """Build one of the project's, with `others` as further flags and libraries.

        With `common`, it gets the library of the workloads.
        """
        helpers = [sysroot.folder(self.architecture) / "lib/pinfold/libcommon.a"] if common else []
        extra = [*others, *helpers]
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

    def _compiler(self, file: Path, *flags: str | Path) -> list[str | Path]:
        name, *usual = self._cc(*(self.packages.flags() if self.packages else ()), *flags)
        return [cxx(self.architecture, file) if is_cxx(file) else name, *usual]

    def _users_c(self, file: Path, compartments: list[str | Path]) -> UsersC:
        return UsersC(file, self._compiler(file, *headers(compartments)))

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
        is_static = not self.is_dynamic or bool(_USES_VIEWS.search(text))
        if not is_static:
            brought = self.packages.libraries() if self.packages else []
            libraries = [*compartments, *self.usual_libraries, *brought]
        if self.variants and (self.packages or is_cxx(file)):
            raise InputError(f"variants: build {file.name} as a project, with a Makefile")
        compiler = self._compiler(file, *["-static"] * is_static)
        inputs = [identity, tool_version(str(compiler[0])), is_static, *libraries]
        origins = self.packages and self.packages.origins()
        return self._link(run, [*own.arguments, *libraries], *inputs, origins, compiler=compiler)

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
            if libraries := apps.libraries_of(workload, self.architecture):
                flags = apps.header_flags(workload, self.architecture)
                return {"program": self.own_program(files, *flags, *libraries, common=True)}
            plain = Userland(self.architecture, on_host=self.on_host)
            return {"program": plain.own_program(files, common=True), **self.preload}
        return {"program": self._users_program(Path(workload))}
