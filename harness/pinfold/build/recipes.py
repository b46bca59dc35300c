# SPDX-License-Identifier: MIT
"""Runs the applications' recipes. guest-userland/apps/make.sh describes them."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from pinfold.build import cache, debian, upstream, worktree
from pinfold.build.steps import step
from pinfold.spec.architecture import Architecture
from pinfold.support import processes
from pinfold.support.sources import source

# The shell's own times, and then its children's: user and system, each as 1m2.5s.
_TIME = re.compile(r"(\d+)m([\d.]+)s")
_RUNNER = "guest-userland/apps/make.sh"
# These are the oldest that pinfold runs on, so any toolchain's glibc is new enough.
_SUITES = ("bookworm", "bookworm-security")


@dataclass(frozen=True)
class Recipe:
    name: str

    def path(self, inner: str) -> Path:
        return source(f"guest-userland/apps/{self.name}/{inner}")

    def __getitem__(self, variable: str) -> list[str]:
        found = re.search(rf'(?m)^{variable}="([^"]*)"', self.path("recipe.sh").read_text())
        return found[1].split() if found else []

    @property
    def sources(self) -> list[upstream.Upstream]:
        return [upstream.LOCKED[name] for name in self["sources"]]

    def packages(self, architecture: Architecture) -> debian.Packages:
        return debian.Packages(tuple(self["packages"]), _SUITES, architecture.debian_name)

    def key(self, *inputs: object) -> str:
        hashes = [upstream.fetch(each).sha256 for each in self.sources]
        code = self.path("recipe.sh"), source(_RUNNER), Path(__file__)
        return cache.digest(hashes, *code, *sorted(self.path("").glob("*.patch")), *inputs)


@dataclass(frozen=True)
class CrossBuild:
    recipe: Recipe
    architecture: Architecture
    work: Path
    # In place of the guest's GCC and its archiver.
    tools: dict[str, str] = field(default_factory=dict)

    @property
    def tree(self) -> Path:
        return self.work / self.recipe.sources[0].package / "source"

    def unpack(self) -> None:
        for each in self.recipe.sources:
            (folder := self.work / each.package).mkdir()
            worktree.unpack(upstream.fetch(each), folder, f"Unpacking {each.name}")

    def run(self, stage: str) -> float:
        """Run one stage, and return its CPU time in seconds."""
        prefix = self.architecture.toolchain
        tools = {"CC": f"{prefix}gcc", "AR": f"{prefix}ar", "RANLIB": f"{prefix}ranlib"}
        tools |= self.tools
        # These override the user's, which are meant for the host.
        variables = tools | {
            "CPP": f"{tools['CC']} -E",
            "CFLAGS": f"-O2 -ffunction-sections -fdata-sections -ffile-prefix-map={self.work}=.",
            "LDFLAGS": "-Wl,--gc-sections",
            **dict.fromkeys(("CPPFLAGS", "LIBS"), ""),
            "CONFIG_SITE": "/dev/null",
            "SOURCE_DATE_EPOCH": "0",
        }
        if self.recipe["packages"]:
            variables["PACKAGES"] = str(self.recipe.packages(self.architecture).unpacked())
        words = [self.recipe.name, stage, prefix.rstrip("-"), str(processes.cpu_count())]
        said = step(["sh", source(_RUNNER), *words], cwd=self.tree, env=variables)
        return sum(60 * int(minutes) + float(rest) for minutes, rest in _TIME.findall(said)[-2:])

    def made(self, variable: str = "programs") -> list[Path]:
        return [self.tree / name for name in self.recipe[variable]]
