# SPDX-License-Identifier: MIT
"""How one of the Shreds paper's applications is built, whichever Clang builds it."""

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from pinfold.build import llvm
from pinfold.build.cross import CrossBuild
from pinfold.build.steps import jobs
from pinfold.build.upstream import Upstream

# The shell's own times, and then its children's: user and system, each as 1m2.5s.
_TIME = re.compile(r"(\d+)m([\d.]+)s")


@dataclass(frozen=True)
class ClangBuild(CrossBuild):
    # CPU time, user and system, of each make so far.
    seconds: list[float] = field(default_factory=list)

    @property
    def variables(self) -> dict[str, str]:
        cc = str(self.work / "cc")
        # GNU's archiver cannot index bitcode.
        archiver = {"AR": llvm.tool("llvm-ar"), "RANLIB": llvm.tool("llvm-ranlib")}
        return super().variables | {"CC": cc, "CPP": f"{cc} -E"} | archiver

    def use(self, compiler: list[str]) -> None:
        """CC is a script, so that the compiler can change after a tree is configured."""
        script = Path(self.variables["CC"])
        script.write_text(f'#!/bin/sh\nexec {shlex.join(compiler)} -Qunused-arguments "$@"\n')
        script.chmod(0o755)

    def make(self, tree: Path, *arguments: str) -> None:
        output = self.run(tree, "bash", "-c", '"$@" && times', "-", "make", jobs(), *arguments)
        children = _TIME.findall(output)[-2:]
        self.seconds.append(sum(60 * int(minutes) + float(rest) for minutes, rest in children))


@dataclass(frozen=True)
class Recipe:
    source: Upstream
    configure: Callable[[ClangBuild, Path], None]
    # Brings the tree up to date, and returns the programs and plug-ins that are measured.
    make: Callable[[ClangBuild, Path], list[Path]]
    # The same for the other end of the task's connection, which is neither patched nor measured.
    make_peers: Callable[[ClangBuild, Path], list[Path]] = lambda cross, tree: []
