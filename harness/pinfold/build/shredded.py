# SPDX-License-Identifier: MIT
"""The four builds of an application with a patch for shreds. They share one configured tree.

"shreds" has our patch. "baseline" is the same objects, linked without the run-time checks, so under
the policy none it differs in isolation alone. "plain" has no patch. The S-compiler builds all
three, since optimising a whole program changes its speed and size even without a shred. "vanilla"
is Clang's alone, with no patch.
"""

import json
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pinfold.build import cache, llvm, scompiler, worktree
from pinfold.build.recipes import CrossBuild, Recipe
from pinfold.build.steps import step
from pinfold.spec.architecture import Architecture
from pinfold.support import console
from pinfold.support.cache_root import cache_root

PATCH = "shreds.patch"
_COSTS = "costs.json"


def _use(cross: CrossBuild, compiler: list[str]) -> None:
    """CC is a script, so that the compiler can change after a tree is configured."""
    script = Path(cross.tools["CC"])
    script.write_text(f'#!/bin/sh\nexec {shlex.join(compiler)} -Qunused-arguments "$@"\n')
    script.chmod(0o755)


def _build(cross: CrossBuild, into: Path) -> dict[str, float]:
    """Return the CPU time, and the size without symbols. The copies keep theirs, for a debugger."""
    for program in cross.made():
        program.unlink(missing_ok=True)
    cross.run("refresh")
    seconds, size, stripped = cross.run("build"), 0, cross.work / "stripped"
    into.mkdir(parents=True)
    for file in cross.made():
        step([llvm.tool("llvm-strip"), "-o", stripped, shutil.copy(file, into)])
        size += stripped.stat().st_size
    return {"bytes": size, "make_seconds": seconds}


@dataclass(frozen=True)
class Builds:
    recipe: Recipe
    architecture: Architecture

    @property
    def _name(self) -> str:
        return f"{self.recipe.name}-{self.architecture.name}"

    def _key(self, *inputs: object) -> str:
        return self.recipe.key(llvm.version(), scompiler.vanilla_cc(self.architecture), *inputs)

    @contextmanager
    def _empty_folder(self, title: str) -> Iterator[CrossBuild]:
        """Always the same one, since a configured tree knows its own path."""
        with cache.work_folder(self._name) as work, console.progress(title):
            shutil.rmtree(work)
            work.mkdir()
            # GNU's archiver cannot index bitcode.
            tools = {"AR": llvm.tool("llvm-ar"), "RANLIB": llvm.tool("llvm-ranlib")}
            cross = CrossBuild(self.recipe, self.architecture, work, tools | {"CC": f"{work}/cc"})
            _use(cross, scompiler.vanilla_cc(self.architecture))
            yield cross
            shutil.rmtree(work)

    def _configure(self, into: Path) -> None:
        with self._empty_folder(f"Configuring {self._name}") as cross:
            cross.unpack()
            cross.run("configure")
            step(["tar", "--format=posix", "-cf", into / "tree.tar", "."], cwd=cross.tree)

    @contextmanager
    def _fresh_tree(self, builds: str) -> Iterator[CrossBuild]:
        key = self._key(str(cache_root()))
        configured = cache.artefact(f"{self._name}-configured", key, self._configure)
        with self._empty_folder(f"Building {self._name} ({builds})") as cross:
            cross.tree.mkdir(parents=True)
            step(["tar", "-xf", configured / "tree.tar"], cwd=cross.tree)
            # Without the patch, nothing includes the headers among these.
            worktree.copy_changed(cache.files_under(self.recipe.path("src")), cross.tree)
            yield cross

    def compiled(self) -> Path:
        """Return a folder with bin/shreds, bin/baseline and bin/plain."""
        patch, compiler = self.recipe.path(PATCH), scompiler.shred_cc(self.architecture)
        apply: list[str | Path] = ["patch", "-p1", "--no-backup-if-mismatch", "-i", patch]

        def build(into: Path) -> None:
            with self._fresh_tree("shreds, baseline, plain") as cross:
                _use(cross, compiler)
                step(apply, cwd=cross.tree)
                costs = {"shreds": _build(cross, into / "bin/shreds")}
                # The other two make only a part again, so their times would mean nothing.
                _use(cross, [*compiler, "-fshred-baseline"])
                costs["baseline"] = {"bytes": _build(cross, into / "bin/baseline")["bytes"]}
                _use(cross, compiler)
                step([*apply, "--reverse"], cwd=cross.tree)
                costs["plain"] = {"bytes": _build(cross, into / "bin/plain")["bytes"]}
            (into / _COSTS).write_text(json.dumps(costs))

        key = self._key(scompiler.folder(self.architecture).name, patch, self.recipe.path("src"))
        return cache.artefact(self._name, key, build)

    def vanilla(self) -> Path:
        """Return a folder with bin/vanilla, which has the peers too."""

        def build(into: Path) -> None:
            with self._fresh_tree("vanilla") as cross:
                costs = {"vanilla": _build(cross, into / "bin/vanilla")}
                cross.run("build_peers")
                for file in cross.made("peers"):
                    shutil.copy(file, into / "bin/vanilla")
            (into / _COSTS).write_text(json.dumps(costs))

        key = self._key(*sorted(self.recipe.path("src").glob("*.c")))
        return cache.artefact(f"{self._name}-vanilla", key, build)

    def costs(self) -> dict[str, dict[str, float]]:
        """By build: its size and, for "shreds" and "vanilla", the CPU time that it took."""
        texts = [(folder / _COSTS).read_text() for folder in (self.vanilla(), self.compiled())]
        return {build: cost for text in texts for build, cost in json.loads(text).items()}
