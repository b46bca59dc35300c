# SPDX-License-Identifier: MIT
"""A user's Makefile project, built in a copy with the guest's toolchain."""

import itertools
import os
import re
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from elftools.common.exceptions import ELFError

from pinfold.build import cache, elf
from pinfold.build.compartments import Compartments, outside_files
from pinfold.build.compiler import key_for
from pinfold.build.elf import Elf
from pinfold.build.folders import Listing, listing
from pinfold.build.inputs import changed_meanwhile, key_of
from pinfold.build.make_tools import COMPILERS, HOST_VARIABLES, NO_CXX, MakeTools
from pinfold.build.steps import step
from pinfold.build.userland import Userland
from pinfold.errors import InputError, SetupError, unknown
from pinfold.spec.paths import MAKEFILES

MAX_BYTES = 256 << 20

# How objects, libraries, executables, LLVM's bitcode and precompiled headers begin.
_PRODUCTS = (elf.MAGIC, b"!<arch>\n", b"!<thin>\n", b"BC\xc0\xde", b"gpch", b"CPCH")
# A compiler's list of what an object depends on, which names the host's files.
_DEPENDENCIES = re.compile(rb"[^\n:]*\.o\b[^\n:]*:")
# A folder with one of these is a Python environment, or some tool's cache.
_FOREIGN = ("pyvenv.cfg", "CACHEDIR.TAG")
# 2000-01-01. With one time on every file, nothing that the project brings is out of date.
_SOURCE_TIME = 946_684_800


@dataclass(frozen=True)
class Project:
    # Its folder, or its makefile.
    path: Path

    @cached_property
    def makefile(self) -> Path:
        for file in (self.path, *(self.path / name for name in MAKEFILES)):
            if file.is_file():
                return file
        raise InputError(
            f"{self.path} is a folder with no Makefile. Add one, or name a .c file or an executable"
        )

    @cached_property
    def sources(self) -> Listing:
        text = self.makefile.read_text(errors="replace")

        def wanted(path: Path) -> bool:
            # Hidden files hold histories and secrets, and sources go into results folders.
            named = rf"(?<![\w%*]){re.escape(path.name)}(?![\w.])"
            if path.name == ".git" or (path.name.startswith(".") and not re.search(named, text)):
                return False
            if path.is_dir():
                return not any((path / name).exists() for name in _FOREIGN)
            with path.open("rb") as file:
                head = file.read(512)
            stale = path.suffix == ".d" and _DEPENDENCIES.match(head)
            return not (stale or path.suffix == ".o" or head.startswith(_PRODUCTS))

        return listing(self.makefile.parent, MAX_BYTES, wanted)

    def _copy(self, work: Path) -> None:
        for name in (Path(), *self.sources.folders):
            (work / name).mkdir()
        for name in self.sources.files:
            # Any of them may be a script, and a mode is no part of the content.
            shutil.copyfile(self.sources.root / name, work / name).chmod(0o755)
            os.utime(work / name, (_SOURCE_TIME, _SOURCE_TIME))

    def _make(self, tools: MakeTools, scratch: Path, work: Path, goal: str | None) -> None:
        environment = [f"{name}={value}" for name, value in tools.write(scratch, work).items()]
        # Not in parallel, which many Makefiles get wrong.
        make = ["env", "-i", *environment, "make", "-f", self.makefile.name, *HOST_VARIABLES]
        try:
            goals = ["--", goal] if goal else []
            command = [*make, *_overrides(make, work), *goals]
            step(command, cwd=work, title=f"Building {self.sources.root.name}", blame=InputError)
        except InputError as error:
            said = str(error).partition("\n")[2].replace(str(work), ".")
            if NO_CXX in said:
                raise SetupError(
                    f"{self.path} needs a C++ compiler for the guest. Run: "
                    f"sudo apt-get install {tools.cxx_package}"
                ) from None
            raise InputError(
                f"make failed in a copy of {self.sources.root}:\n{said}{_advice(said)}"
            ) from None

    @cached_property
    def _sources_key(self) -> str:
        return key_of(self.sources)

    @cached_property
    def _users_of_compartments(self) -> list[Path]:
        return outside_files([self.sources.root / name for name in self.sources.files])

    def _tools(self, userland: Userland) -> MakeTools:
        compartments = Compartments(userland.architecture)
        return MakeTools(userland, compartments.arguments(self._users_of_compartments))

    def _key(self, userland: Userland, name: str | None) -> str:
        inputs = [self._sources_key, self.makefile.name, name, Path(__file__)]
        return key_for(userland.architecture, *inputs, *self._tools(userland).key_inputs())

    def _built(self, userland: Userland, goal: str | None) -> Path:
        """A folder with the guest's executables and shared libraries that make produced."""

        def build(into: Path) -> None:
            # This path has the same length everywhere, and no space to trip a recipe.
            with tempfile.TemporaryDirectory(prefix="pinfold-", dir="/tmp") as folder:
                work = Path(folder, "project").resolve()
                self._copy(work)
                if key_of(replace(self.sources, root=work)) != self._sources_key:
                    raise changed_meanwhile(self.sources.root)
                self._make(self._tools(userland), into / "tools", work, goal)
                shutil.rmtree(into / "tools")
                _collect(work, into, userland.architecture.elf_machine)

        return cache.artefact("project", self._key(userland, goal), build)

    def build(self, userland: Userland, target: str | None) -> tuple[Path, dict[str, Path]]:
        """The program, and the shared libraries that were made with it, by path in the project."""

        # The choice is kept too, so that a default goal that fails is not made every time.
        def keep(into: Path) -> None:
            program, libraries = self._choose(userland, target)
            shutil.copy(program, into / "program")
            if libraries.exists():
                shutil.copytree(libraries, into / "libraries")

        folder = cache.artefact("target", self._key(userland, target), keep)
        return folder / "program", _files(folder / "libraries")

    def _choose(self, userland: Userland, target: str | None) -> tuple[Path, Path]:
        programs: dict[str, Path] = {}
        try:
            folder = self._built(userland, None)
            programs = _files(folder / "programs")
        except InputError:
            if not target:
                raise
        chosen = _matching(programs, target)
        if target and not chosen:
            try:
                folder = self._built(userland, target)
            except InputError as error:
                if not (programs and f"No rule to make target '{target}'" in str(error)):
                    raise
                raise InputError(f"{self.path}: {unknown('target', target, programs)}") from None
            programs = _files(folder / "programs")
            chosen = _matching(programs, target) or list(programs)

        if len(chosen) > 1:
            raise InputError(
                f"{self.path} makes several executables: {', '.join(chosen)}. "
                "Pick one with --target"
            )
        if not chosen:
            raise InputError(
                f"{self.path}: make produced no executable for the {userland.architecture.name} "
                "guest. Name a goal that does with --target, and have it call $(CC)"
            )
        return programs[chosen[0]], folder / "libraries"


def _overrides(make: list[str], work: Path) -> list[str]:
    """For a Makefile whose compiler is not found on our PATH, such as /usr/bin/gcc or gcc-9."""
    shown = "".join(f"$(info pinfold-{name}=$({name}))" for name in COMPILERS)
    said = ""
    with suppress(InputError):
        probe = [*make, f"--eval=.pinfold: ; @:{shown}", ".pinfold"]
        said = step(probe, cwd=work, blame=InputError)
    found = []
    for variable, value in re.findall(r"(?m)^pinfold-(\w+)=(.*)", said):
        program, *words = value.split() or [""]
        if program not in COMPILERS[variable]:
            flags = itertools.dropwhile(lambda word: not word.startswith("-"), words)
            found.append(" ".join([f"{variable}={COMPILERS[variable][0]}", *flags]))
    return found


def _advice(said: str) -> str:
    if re.search(r"Exec format error|cannot execute binary|Syntax error: .* unexpected", said):
        return (
            "\nThe host cannot run a guest's program. Build a tool with $(HOSTCC), or name a goal "
            "that runs nothing with --target"
        )
    if re.search(r"No rule to make target|No such file|cannot find", said):
        return (
            "\nThe copy has nothing from outside that folder, nothing that was compiled before, "
            "and only the hidden files that the Makefile names"
        )
    return ""


def _collect(work: Path, into: Path, machine: str) -> None:
    for path in work.rglob("*"):
        if not path.is_file() or elf.machine(data := path.read_bytes()) != machine:
            continue
        with suppress(ELFError):
            found = Elf.parse(data)
            # A library is asked for by the name of a link, but a program must not count twice.
            if found.kind == "ET_REL" or (found.is_executable and path.is_symlink()):
                continue
            kept = (
                into / ("programs" if found.is_executable else "libraries") / path.relative_to(work)
            )
            kept.parent.mkdir(parents=True, exist_ok=True)
            # A $(CURDIR) that was compiled in now names /, where the program starts.
            kept.write_bytes(data.replace(bytes(work), b"/" * len(bytes(work))))


def _files(folder: Path) -> dict[str, Path]:
    paths = sorted(folder.rglob("*"))
    return {str(path.relative_to(folder)): path for path in paths if path.is_file()}


def _matching(programs: dict[str, Path], target: str | None) -> list[str]:
    """By its path in the project, or else by its name. Copies of one program count once."""
    if target and os.path.normpath(target) in programs:
        return [os.path.normpath(target)]
    names = [name for name in programs if target in (None, os.path.basename(name))]
    return names[:1] if len({cache.file_hash(programs[name]) for name in names}) == 1 else names
