# SPDX-License-Identifier: MIT
"""A user's Makefile project, built in a sandbox with the guest's toolchain."""

import itertools
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from elftools.common.exceptions import ELFError

from pinfold.build import elf, sandbox
from pinfold.build.compiler import key_for
from pinfold.build.elf import Elf
from pinfold.build.folders import Listing, listing
from pinfold.build.sandbox import Built, Sandbox
from pinfold.build.sandbox.mirror import MAX_BYTES
from pinfold.build.sandbox.observations import is_listed
from pinfold.guest import failures
from pinfold.guest.compartments import Compartments, outside_files
from pinfold.guest.make_tools import COMPILERS, HOST_VARIABLES, NO_CXX, MakeTools
from pinfold.guest.userland import Userland
from pinfold.spec.paths import MAKEFILES
from pinfold.support.errors import InputError, SetupError, unknown
from pinfold.support.hashes import file_hash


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
    # Its folder, or its makefile.
    path: Path
    userland: Userland

    @cached_property
    def _makefile(self) -> Path:
        for file in (self.path, *(self.path / name for name in MAKEFILES)):
            if file.is_file():
                return file
        raise InputError(
            f"{self.path} is a folder with no Makefile. Add one, or name a .c file or an executable"
        )

    @cached_property
    def _listing(self) -> Listing:
        # Hidden files hold histories and secrets, so they are kept only if the build uses them.
        return listing(
            self._makefile.parent,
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

    def _make(self, box: Sandbox, goal: str | None) -> None:
        variables = box.environment | self._tools.write(box.private / "tools", box)
        environment = [f"{name}={value}" for name, value in variables.items()]
        # Not in parallel, which many Makefiles get wrong.
        make = ["env", "-i", *environment, "make", "-f", self._makefile.name, *HOST_VARIABLES]
        command = [*make, *_overrides(make, box), *(["--", goal] if goal else [])]
        try:
            with failures.explaining(self.path, self.userland.architecture, self._files):
                box.step(command, title=f"Building {self._listing.root.name}", blame=InputError)
        except InputError as error:
            if NO_CXX in str(error):
                raise SetupError(
                    f"{self.path} needs a C++ compiler for the guest. Run: "
                    f"sudo apt-get install {self._tools.cxx_package}"
                ) from None
            raise

    def _built(self, goal: str | None, *, may_fail: bool = False) -> Built:
        """Return the guest's executables and shared libraries that make gives for the goal."""
        architecture = self.userland.architecture

        def recipe(box: Sandbox, into: Path) -> None:
            self._make(box, goal)
            _collect(box, into, architecture.elf_machine)

        inputs = [self._makefile, self._makefile.name, goal]
        key = key_for(architecture, *inputs, *self._tools.key_inputs())
        return sandbox.cached("project", key, self._listing.root, recipe, may_fail=may_fail)

    def _built_for(self, target: str, default: Built) -> Built:
        """Make a target that the default goal did not give."""
        try:
            return self._built(target)
        except InputError as error:
            if f"No rule to make target '{target}'." not in str(error):
                raise
            # If the default goal fails, that is the cause to show.
            default = default if default.products else self._built(None)
            programs = _made(default, "programs")
            if _matching(programs, target):
                return default
            if not programs:
                raise
            raise InputError(f"{self.path}: {unknown('target', target, programs)}") from None

    def build(self, target: str | None) -> Made:
        default = built = self._built(None, may_fail=bool(target))
        if target and not _matching(_made(default, "programs"), target):
            built = self._built_for(target, default)
        programs = _made(built, "programs")
        chosen = _matching(programs, target) or list(programs)
        if len(chosen) > 1:
            raise InputError(
                f"{self.path} makes several executables: {', '.join(chosen)}. "
                "Pick one with --target"
            )
        if not chosen:
            raise InputError(
                f"{self.path}: make produced no executable for the "
                f"{self.userland.architecture.name} guest. Name a goal that does with --target, "
                "and have it call $(CC)"
            )
        compartments = Compartments(self.userland.architecture)
        inside = (
            compartments.sources(file, in_project=True) for file in self._users_of_compartments
        )
        read = [*default.sources, *built.sources, *itertools.chain(*inside)]
        sources = [*self._listing.paths(), *read]
        return Made(programs[chosen[0]], _made(built, "libraries"), sources, read)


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


def _collect(box: Sandbox, into: Path, machine: str) -> None:
    for folder, _, names in os.walk(box.root):
        for path in (Path(folder, name) for name in names):
            if not path.is_file() or not path.resolve().is_relative_to(box.root):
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
