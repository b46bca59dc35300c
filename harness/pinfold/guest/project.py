# SPDX-License-Identifier: MIT
"""A user's project, built in a sandbox with the guest's toolchain."""

import itertools
import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from elftools.common.exceptions import ELFError

from pinfold.build import elf, sandbox
from pinfold.build.compiler import key_for, lack_of_cxx
from pinfold.build.elf import Elf
from pinfold.build.folders import Listing, listing
from pinfold.build.sandbox import Built, Sandbox, carrying
from pinfold.build.sandbox.mirror import MAX_BYTES
from pinfold.build.sandbox.observations import is_listed
from pinfold.build.sandbox.origin import Origin
from pinfold.guest import build_systems, failures
from pinfold.guest.build_systems import SYSTEMS, BuildSystem, is_generated
from pinfold.guest.compartments import Compartments, outside_files
from pinfold.guest.make_tools import COMPILERS, HOST_VARIABLES, NO_CXX, MakeTools
from pinfold.guest.userland import Userland
from pinfold.spec.paths import CONFIGURED, MAKEFILES
from pinfold.support import processes
from pinfold.support.errors import InputError, unknown
from pinfold.support.hashes import file_hash


@dataclass(frozen=True)
class Build:
    """A workload, with the options that say what to make of it if it is a project."""

    workload: str
    target: str | None = None
    configure: tuple[str, ...] = ()


@dataclass(frozen=True)
class Made:
    program: Path
    # The shared libraries that came with it, by path in the project.
    libraries: dict[str, Path]
    # The user's files and folders from which it can be made again.
    sources: list[Path]
    # Those of them that the build used.
    read: list[Path]


@dataclass(frozen=True)
class Project:
    # Its folder, or its file for one build system.
    path: Path
    userland: Userland
    target: str | None = None
    arguments: tuple[str, ...] = ()

    @classmethod
    def of(cls, build: Build, userland: Userland) -> "Project":
        return cls(Path(build.workload), userland, build.target, build.configure)

    @cached_property
    def _descriptions(self) -> list[Path]:
        """Return a Makefile and a file that configures the project, as far as it has them."""
        if self.path.is_file():
            return [self.path]
        makefiles, others = (
            [self.path / name for name in names if (self.path / name).is_file()][:1]
            for names in (MAKEFILES, CONFIGURED)
        )
        # One that the script has written names it, and so does one that only asks for it.
        script = self.path / "configure"
        if makefiles and script.is_file() and b"configure" in makefiles[0].read_bytes():
            others = [script]
        # A Makefile takes only settings of variables.
        is_for_make = all(re.match(r"\w+=", word) for word in self.arguments)
        if makefiles and others and (is_generated(makefiles[0]) or not is_for_make):
            return others
        if not (makefiles or others):
            raise InputError(
                f"{self.path} is a folder with no Makefile, {', '.join(CONFIGURED[:-1])} or "
                f"{CONFIGURED[-1]}. Add one, or name a source file or an executable"
            )
        return [*makefiles, *others]

    @cached_property
    def _listing(self) -> Listing:
        # Hidden files hold histories and secrets, so they are kept only if the build uses them.
        return listing(
            self._descriptions[0].parent,
            MAX_BYTES,
            lambda path: not path.name.startswith(".") and is_listed(path),
        )

    @property
    def _files(self) -> list[Path]:
        return [self._listing.root / name for name in self._listing.files]

    @cached_property
    def _users_of_compartments(self) -> list[Path]:
        return outside_files(self._files)

    @cached_property
    def _tools(self) -> MakeTools:
        compartments = Compartments(self.userland.architecture)
        return MakeTools(self.userland, compartments.project_arguments(self._users_of_compartments))

    def _environment(self, box: Sandbox) -> list[str]:
        """Return what goes before each command of the build."""
        variables = box.environment | self._tools.write(box.private / "tools", box)
        return ["env", "-i", *(f"{name}={value}" for name, value in variables.items())]

    def _step(self, box: Sandbox, command: Sequence[str], verb: str = "Building") -> None:
        architecture, title = self.userland.architecture, f"{verb} {self._listing.root.name}"
        stage = "the configuration" if verb == "Configuring" else "the build"
        try:
            with failures.explaining(self.path, architecture, self._files, stage):
                box.step(command, title=title, blame=InputError)
        except InputError as error:
            if NO_CXX in str(error):
                raise lack_of_cxx(architecture, self.path) from None
            raise

    def _cached(
        self, kind: str, recipe: sandbox.Recipe, *inputs: object, may_fail: bool = False
    ) -> Built:
        inputs = (*inputs, self.arguments, Path(build_systems.__file__), *self._tools.key_inputs())
        key = key_for(self.userland.architecture, *inputs)
        return sandbox.cached(kind, key, self._listing.root, recipe, may_fail=may_fail)

    def _by_make(self, makefile: Path, goal: str | None, *, may_fail: bool = False) -> Built:
        """Many Makefiles leave out a dependency that only a parallel build needs.

        So that one counts only if it succeeds, and has generated no text that it read.
        """

        def recipe(box: Sandbox, into: Path) -> None:
            make = [*self._environment(box), "make", "-f", makefile.name, *HOST_VARIABLES]
            make += self.arguments
            jobs = f"-j{processes.cpu_count() if is_parallel else 1}"
            self._step(box, [*make, jobs, *_overrides(make, box), *(["--", goal] if goal else [])])
            _collect(box, into, self.userland.architecture.elf_machine)
            if is_parallel and (box.reads_its_own_text() or not (into / "programs").exists()):
                raise InputError("its order may have mattered")

        for is_parallel in (True, False):
            inputs = [makefile, makefile.name, goal, is_parallel]
            built = self._cached("project", recipe, *inputs, may_fail=may_fail or is_parallel)
            if built.products:
                break
        return built

    def _by_system(self, system: BuildSystem, goal: str | None, *, may_fail: bool = False) -> Built:
        """The configuration is kept for as long as the files that it read stay the same."""

        def configure(box: Sandbox, into: Path) -> None:
            environment = self._environment(box)
            for command in system.configure(box, self.arguments):
                self._step(box, [*environment, *command], "Configuring")
            carrying.save(box, into)
            box.forget_unread()

        def recipe(box: Sandbox, into: Path) -> None:
            assert configured.products
            restored = carrying.restore(box, configured.products)
            self._step(box, [*self._environment(box), *system.build(goal)])
            _collect(box, into, self.userland.architecture.elf_machine, restored)

        # What it writes has the project's path in it.
        place = str(Origin.of(self._listing.root).original(self._listing.root))
        configured = self._cached("configuration", configure, system.file.name, place)
        built = self._cached("project", recipe, str(configured.products), goal, may_fail=may_fail)
        return Built(built.products, [*configured.sources, *built.sources])

    def _for_target(self, makefile: Path, target: str, default: Built) -> Built:
        """Make a target that the default goal did not give."""
        try:
            return self._by_make(makefile, target)
        except InputError as error:
            if f"No rule to make target '{target}'." not in str(error):
                raise
            # If the default goal fails, that is the cause to show.
            default = default if default.products else self._by_make(makefile, None)
            if not _made(default, "programs"):
                raise
            return self._having_target(default)

    def _having_target(self, built: Built) -> Built:
        programs = _made(built, "programs")
        if self.target and programs and not _matching(programs, self.target):
            raise InputError(f"{self.path}: {unknown('target', self.target, programs)}") from None
        return built

    def _attempts(self, file: Path) -> list[Built]:
        """Return each build that it takes. The last has the program, if there is one."""
        if file.name in SYSTEMS:
            # A large project has much that the target does not need.
            system, target = SYSTEMS[file.name](file, self.userland), self.target
            first = self._by_system(system, target, may_fail=bool(target))
            if not target or _matching(_made(first, "programs"), target):
                return [first]
            return [first, self._having_target(self._by_system(system, None))]
        first = self._by_make(file, None, may_fail=bool(self.target))
        if not self.target or _matching(_made(first, "programs"), self.target):
            return [first]
        return [first, self._for_target(file, self.target, first)]

    def _builds(self) -> list[Built]:
        """A Makefile beside a script may only say that the project is to be configured."""
        first, *others = self._descriptions
        try:
            builds = self._attempts(first)
        except InputError as error:
            if not (others and re.search("configure|cmake|meson|No rule to make", str(error))):
                raise
            builds = []
        if others and not (builds and _made(builds[-1], "programs")):
            builds += self._attempts(others[0])
        return builds

    def build(self) -> Made:
        builds = self._builds()
        programs = _made(builds[-1], "programs")
        chosen = _matching(programs, self.target) or list(programs)
        if len(chosen) > 1:
            raise InputError(
                f"{self.path} makes several executables: {', '.join(chosen)}. "
                "Pick one with --target"
            )
        if not chosen:
            raise InputError(
                f"{self.path}: the build produced no executable for the "
                f"{self.userland.architecture.name} guest. Name a goal that does with --target, "
                "and have it call $(CC)"
            )
        compartments = Compartments(self.userland.architecture)
        inside = (
            compartments.sources(file, in_project=True) for file in self._users_of_compartments
        )
        read = [*(path for each in builds for path in each.sources), *itertools.chain(*inside)]
        sources = [*self._listing.paths(), *read]
        return Made(programs[chosen[0]], _made(builds[-1], "libraries"), sources, read)


def _overrides(make: list[str], box: Sandbox) -> list[str]:
    """Replace a compiler that is not found on our PATH, such as /usr/bin/gcc or gcc-9."""
    shown = "".join(f"$(info pinfold-{name}=$({name}))" for name in COMPILERS)
    said = ""
    with suppress(InputError):
        said = box.step([*make, f"--eval=.pinfold: ; @:{shown}", ".pinfold"], blame=InputError)
    found = []
    for variable, value in re.findall(r"(?m)^pinfold-(\w+)=(.*)", said):
        program, *words = value.split() or [""]
        if program not in COMPILERS[variable]:
            flags = itertools.dropwhile(lambda word: not word.startswith("-"), words)
            found.append(" ".join([f"{variable}={COMPILERS[variable][0]}", *flags]))
    return found


def _collect(box: Sandbox, into: Path, machine: str, left_out: Collection[Path] = ()) -> None:
    for folder, _, names in os.walk(box.root):
        for path in (Path(folder, name) for name in names):
            if (
                path in left_out
                or not path.is_file()
                or not path.resolve().is_relative_to(box.root)
            ):
                continue
            if elf.machine(data := path.read_bytes()) != machine:
                continue
            with suppress(ELFError):
                found = Elf.parse(data)
                # A library may be prebuilt, and is asked for by the name of a link.
                is_new = box.made(path) and not path.is_symlink()
                if found.kind == "ET_REL" or (found.is_executable and not is_new):
                    continue
                # What lies outside the project's folder goes by its path from the root.
                name = path.relative_to(box.work if path.is_relative_to(box.work) else box.root)
                name = Path(*(part for part in name.parts if part != build_systems.OBJECTS))
                kept = into / ("programs" if found.is_executable else "libraries") / name
                kept.parent.mkdir(parents=True, exist_ok=True)
                kept.write_bytes(box.without_own_paths(data))


def _made(built: Built, kind: str) -> dict[str, Path]:
    if not built.products:
        return {}
    paths = filter(Path.is_file, sorted((built.products / kind).rglob("*")))
    return {str(path.relative_to(built.products / kind)): path for path in paths}


def _matching(programs: dict[str, Path], target: str | None) -> list[str]:
    """Match by the path in the project, or else by name. Copies of one program count once."""
    if target and os.path.normpath(target) in programs:
        return [os.path.normpath(target)]
    names = [name for name in programs if target in (None, os.path.basename(name))]
    return names[:1] if len({file_hash(programs[name]) for name in names}) == 1 else names
