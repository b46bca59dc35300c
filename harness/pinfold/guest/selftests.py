# SPDX-License-Identifier: MIT
"""Builds programs from a kernel's tools/testing/selftests, with that tree's own Makefiles."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pinfold.build import cache, elf, static_tools
from pinfold.build.kernel import Kernel
from pinfold.build.steps import jobs, step, tool_version
from pinfold.guest.userland import Userland
from pinfold.spec.architecture import X86, Architecture
from pinfold.support.errors import InputError, SetupError, unknown
from pinfold.support.sources import source

_TESTS = "tools/testing/selftests"
_NOT_RUN = (".c", ".h", ".S", ".o", ".d", ".mk")
_CAUSE = re.compile(r"(?m)^.*(?:\berror:|cannot find|undefined reference).*$")


class NotCompiledError(InputError):
    """One program of a collection does not build. That need not stop the others."""


def _is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(elf.MAGIC)) == elf.MAGIC


@dataclass(frozen=True)
class Built:
    # It has selftests/, as the guest sees that, and the list of the collection's tests.
    folder: Path

    @property
    def listed(self) -> list[str]:
        """Return what the collection's own runner would run."""
        return (self.folder / "listed").read_text().split()

    @property
    def programs(self) -> list[str]:
        """Return those of them that are no scripts."""
        paths = (self.folder / "selftests" / name for name in self.listed)
        return [path.name for path in paths if path.exists() and _is_elf(path)]

    def files(self, architecture: Architecture) -> dict[str, Path]:
        """Return all that the guest needs, by path there. Its program takes the commands."""
        userland = Userland(architecture)
        own = cache.files_under(self.folder / "selftests")
        files = {f"selftests/{name}": path for name, path in own.items()}
        executables = [path for path in own.values() if _is_elf(path)]
        reaper = userland.own_program([source("guest-userland/reaper/reaper.c")])
        files |= userland.shared_libraries(*executables)
        if len(executables) == len(own):
            return files | {"program": reaper}
        return files | {
            "program": source("guest-userland/reaper/with-shell.sh"),
            "pinfold/reaper": reaper,
            "pinfold/busybox": static_tools.busybox(architecture),
            "pinfold/bash": static_tools.bash(architecture),
        }


def _origin(kernel: Kernel) -> str:
    return kernel.snapshot.tools_sha256 if kernel.snapshot else kernel.tarball.sha256


def _headers(kernel: Kernel) -> Path:
    """Return the folder of the headers that this kernel gives to programs."""

    def build(into: Path) -> None:
        with kernel.source_tree() as tree, tempfile.TemporaryDirectory(dir=into) as objects:
            command = ["make", jobs(), f"O={objects}", f"ARCH={kernel.architecture.name}"]
            step([*command, "headers"], cwd=tree, title="Making headers", blame=kernel.blame)
            Path(objects, "usr").rename(into / "usr")

    key = cache.digest(_origin(kernel), kernel.architecture.name)
    return cache.artefact("linux-headers", key, build) / "usr/include"


@dataclass(frozen=True)
class Collection:
    kernel: Kernel
    # Its folder, such as "mm" or "futex/functional".
    name: str

    @classmethod
    def named(cls, kernel: Kernel, name: str) -> "Collection":
        with kernel.source_tree() as tree:
            tests = tree / _TESTS
            known = sorted(
                str(path.parent.relative_to(tests)) for path in tests.glob("*/**/Makefile")
            )
        if name.rstrip("/") not in known:
            raise InputError(unknown("collection of selftests", name, known))
        return cls(kernel, name.rstrip("/"))

    @classmethod
    def having(cls, kernel: Kernel, file: str) -> "Collection | None":
        with kernel.source_tree() as tree:
            found = sorted((tree / _TESTS).glob(f"*/{file}"))
            folders = (each for path in found for each in path.parents)
            folder = next((each for each in folders if (each / "Makefile").exists()), None)
            return cls(kernel, str(folder.relative_to(tree / _TESTS))) if folder else None

    @contextmanager
    def _copy(self, into: Path) -> Iterator[Path]:
        """Yield its folder in a tree whose tools can be written to, as its Makefile expects."""
        with self.kernel.source_tree() as tree, tempfile.TemporaryDirectory(dir=into) as scratch:
            for path in tree.iterdir():
                if path.name == "tools":
                    shutil.copytree(path, Path(scratch, path.name), symlinks=True)
                else:
                    Path(scratch, path.name).symlink_to(path)
            yield Path(scratch, _TESTS, self.name)

    def build(self, program: str | None) -> Built:
        """Build one program. For a script or None, build as much of the collection as compiles."""
        architecture, wrappers = self.kernel.architecture, source("guest-userland/selftest-headers")

        def build(into: Path) -> None:
            # The tests pass libc's timespec to ARM's old system calls, which take 32-bit seconds.
            compiler = f"{architecture.cc} -I{wrappers} -U_TIME_BITS -Wl,-s"
            headers = _headers(self.kernel)
            with self._copy(into) as folder:
                make = [
                    *("make", "--silent", jobs(), f"OUTPUT={folder}", f"CC={compiler}"),
                    f"ARCH={'x86_64' if architecture is X86 else architecture.name}",
                    f"CROSS_COMPILE={architecture.toolchain}",
                    f"KHDR_INCLUDES=-isystem {headers}",
                ]
                if self.name.startswith("arm64/"):
                    # These count on the flags that the Makefile above them exports.
                    make.append(f"USERCFLAGS=-O2 -I../.. -isystem {headers} -I../../../../include")
                listing = step([*make, "COLLECTION=listed", "emit_tests"], cwd=folder)
                (into / "listed").write_text(" ".join(re.findall(r"(?m)^listed:(.*)", listing)))
                (into / "selftests").mkdir()
                if program:
                    shutil.copy(self._make_one(make, folder, program), into / "selftests")
                    return
                with suppress(SetupError):
                    step([*make, "--keep-going"], cwd=folder, title=f"Building {self.name}")
                for name, path in cache.files_under(folder).items():
                    if name.suffix not in _NOT_RUN:
                        (into / "selftests" / name).parent.mkdir(parents=True, exist_ok=True)
                        shutil.copy(path, into / "selftests" / name)

        with self.kernel.source_tree() as tree:
            # All of a collection's scripts share one build.
            if program and (tree / _TESTS / self.name / program).is_file():
                program = None
        key = cache.digest(_origin(self.kernel), tool_version(architecture.cc), self.name, program)
        return Built(cache.artefact("selftests", cache.digest(key, wrappers), build))

    def _make_one(self, make: list[str], folder: Path, program: str) -> Path:
        try:
            step([*make, folder / program], cwd=folder, title=f"Building {program}")
        except SetupError as error:
            if f"No rule to make target '{folder / program}'" in str(error):
                known = sorted(p.name.removesuffix(".c") for p in folder.glob("*.[cs]*"))
                raise InputError(unknown(f"selftest in {self.name}", program, known)) from None
            cause = _CAUSE.search(str(error).partition("\n")[2])
            said = cause[0] if cause else str(error).splitlines()[-1]
            raise NotCompiledError(f"{program} does not compile: {said}") from None
        return folder / program
