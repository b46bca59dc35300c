# SPDX-License-Identifier: MIT
"""Debian's LLVM: the names of its tools, and pass plugins for its Clang and LLD."""

import shutil
from pathlib import Path

from pinfold.build import cache
from pinfold.build.compiler import WARNINGS
from pinfold.build.steps import step, tool_version
from pinfold.support import console, packages, processes
from pinfold.support.errors import SetupError
from pinfold.support.memo import per_command
from pinfold.support.sources import source

# The list of packages chooses the release. Its first package of LLVM is Clang, as in clang-19.
CLANG = next(each.name for each in packages.listed() if each.need == "llvm")
# A plugin's own time is lost beside the optimiser's, and it compiles twice as fast like this.
_FLAGS = ["-O0", "-fPIC", "-fvisibility-inlines-hidden", *WARNINGS]


def tool(name: str) -> str:
    """Return Debian's name for a tool of this release, such as llvm-ar-19 for llvm-ar."""
    return CLANG.replace("clang", name)


@per_command
def version() -> str:
    """Return Clang's version, for cache keys. If LLVM is missing, say how to install it."""
    if names := packages.missing("llvm"):
        raise SetupError(
            f"this needs LLVM, which is not installed. Run: {packages.install_command(names)}"
        )
    return tool_version(CLANG)


@per_command
def _compiler() -> list[str]:
    flags = step([tool("llvm-config"), "--cxxflags"]).replace("-I/", "-isystem/").split()
    return [tool("clang++"), *flags, "-std=c++20", *_FLAGS]


def _precompiled() -> Path:
    header = source("guest-userland/scompiler/llvm.h")

    def build(into: Path) -> None:
        # From a copy, for Clang looks at the file again whenever the result is used.
        flags = ["-xc++-header", "-Xclang", "-fno-pch-timestamp", "-fpch-instantiate-templates"]
        step([*_compiler(), *flags, copy, "-o", into / "llvm.pch"])

    key = cache.digest(version(), _compiler(), header)
    copy = cache.artefact("llvm-header", key, lambda into: shutil.copy(header, into)) / header.name
    return cache.artefact("llvm-precompiled", key, build) / "llvm.pch"


def plugin(name: str, folder: Path) -> Path:
    """From the folder's .cc files, each of which sees scompiler/llvm.h first."""
    files, headers = sorted(folder.glob("*.cc")), sorted(folder.glob("*.h"))
    common = [version(), _FLAGS, source("guest-userland/scompiler/llvm.h"), *headers]

    def compile_one(file: Path) -> Path:
        def build(into: Path) -> None:
            step([*_compiler(), "-include-pch", _precompiled(), "-c", file, "-o", into / "pass.o"])

        return cache.artefact("pass", cache.digest(*common, file), build) / "pass.o"

    def link(into: Path) -> None:
        with console.progress(f"Building {name}"), processes.workers(processes.cpu_count()) as pool:
            objects = list(pool.map(compile_one, files))
            step([tool("clang++"), "-shared", "-fuse-ld=lld", "-o", into / f"{name}.so", *objects])

    return cache.artefact(name, cache.digest(*common, *files), link) / f"{name}.so"
