# SPDX-License-Identifier: MIT
"""Running other projects' own configure scripts and makefiles with a guest's toolchain."""

import platform
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pinfold.build import upstream, worktree
from pinfold.build.steps import jobs, step
from pinfold.spec.architecture import Architecture


@dataclass(frozen=True)
class CrossBuild:
    architecture: Architecture
    work: Path

    @property
    def variables(self) -> dict[str, str]:
        """They override the user's, which are meant for the host."""
        sections = "-ffunction-sections -fdata-sections"
        return {
            "CC": self.architecture.cc,
            "CPP": f"{self.architecture.cc} -E",
            "AR": f"{self.architecture.toolchain}ar",
            "RANLIB": f"{self.architecture.toolchain}ranlib",
            "CFLAGS": f"-O2 {sections} -ffile-prefix-map={self.work}=.",
            "CPPFLAGS": "",
            "LDFLAGS": "-Wl,--gc-sections",
            "LIBS": "",
            "CONFIG_SITE": "/dev/null",
            "SOURCE_DATE_EPOCH": "0",
        }

    def unpack(self, source: upstream.Upstream) -> Path:
        folder = self.work / source.package
        folder.mkdir()
        return worktree.unpack(upstream.fetch(source), folder, f"Unpacking {source.name}")

    def run(self, tree: Path, *command: str | Path) -> str:
        return step(command, cwd=tree, env=self.variables)

    def autoconf(self, tree: Path, *options: str, answers: Mapping[str, str] | None = None) -> None:
        """`answers` are cache variables, which stand in for the script's own tests."""
        # No toolchain has this vendor, so that no test runs on the host even for an x86 guest.
        build = f"--build={platform.machine()}-build-linux-gnu"
        host = f"--host={self.architecture.toolchain.rstrip('-')}"
        cached = [f"{name}={value}" for name, value in (answers or {}).items()]
        self.run(tree, "./configure", build, host, *options, *cached)

    def make(self, tree: Path, *arguments: str) -> None:
        self.run(tree, "make", jobs(), *arguments)
