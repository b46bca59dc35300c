# SPDX-License-Identifier: MIT
"""An application's four builds, which all start from one configured tree.

"shreds" has our patch. "baseline" is the same objects, linked without the run-time checks, so under
the policy none it differs in isolation alone. "plain" has no patch. The S-compiler builds all
three, since optimising a whole program changes its speed and size even without a shred. "vanilla"
is Clang's alone, with no patch.
"""

import inspect
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pinfold.build import cache, llvm, scompiler, shred_cc_script, upstream, worktree
from pinfold.build.cross import CrossBuild
from pinfold.build.shredded.recipe import ClangBuild, Recipe
from pinfold.build.steps import step
from pinfold.spec.architecture import Architecture
from pinfold.support import console
from pinfold.support.cache_root import cache_root
from pinfold.support.sources import source

_COSTS = "costs.json"


def _install(files: list[Path], folder: Path) -> int:
    """Returns their size without symbols. The copies keep theirs, for a debugger."""
    folder.mkdir(parents=True, exist_ok=True)
    total = 0
    for file in files:
        shutil.copy(file, folder)
        stripped = file.with_name("stripped")
        step([llvm.tool("llvm-strip"), "-o", stripped, file])
        total += stripped.stat().st_size
    return total


def _timed(cross: ClangBuild, size: int) -> dict[str, float]:
    return {"bytes": size, "make_seconds": sum(cross.seconds)}


@dataclass(frozen=True)
class Builds:
    name: str
    recipe: Recipe
    architecture: Architecture

    @property
    def _overlay(self) -> Path:
        """Without the patch, nothing includes the headers in it."""
        return source(f"guest-userland/apps/{self.name}/src")

    def _key(self, *inputs: object) -> str:
        code = [
            Path(inspect.getfile(each))
            for each in (self.recipe.make, Builds, ClangBuild, CrossBuild)
        ]
        clang = llvm.version(), scompiler.vanilla_cc(self.architecture)
        return cache.digest(upstream.fetch(self.recipe.source).sha256, clang, *code, *inputs)

    @contextmanager
    def _empty_folder(self, title: str) -> Iterator[ClangBuild]:
        """Always the same one, since a configured tree knows its own path."""
        label = f"{self.name}-{self.architecture.name}"
        with (
            cache.work_folder(label) as work,
            console.progress(f"{title} for {self.architecture.name}"),
        ):
            shutil.rmtree(work)
            work.mkdir()
            yield ClangBuild(self.architecture, work)
            shutil.rmtree(work)

    def _configure(self, into: Path) -> None:
        with self._empty_folder(f"Configuring {self.name}") as cross:
            cross.use(scompiler.vanilla_cc(self.architecture))
            tree = cross.unpack(self.recipe.source)
            self.recipe.configure(cross, tree)
            step(["tar", "--format=posix", "-cf", into / "tree.tar", "."], cwd=tree)

    @contextmanager
    def _fresh_tree(self, build: str, compiler: list[str]) -> Iterator[tuple[ClangBuild, Path]]:
        kind = f"{self.name}-configured-{self.architecture.name}"
        configured = cache.artefact(kind, self._key(str(cache_root())), self._configure)
        with self._empty_folder(f"Building {self.name} ({build})") as cross:
            tree = cross.work / self.recipe.source.package / "source"
            tree.mkdir(parents=True)
            step(["tar", "-xf", configured / "tree.tar"], cwd=tree)
            worktree.copy_changed(cache.files_under(self._overlay), tree)
            cross.use(compiler)
            yield cross, tree

    def compiled(self) -> Path:
        """A folder with bin/shreds, bin/baseline and bin/plain."""
        patch = source(f"guest-userland/apps/{self.name}/shreds.patch")
        apply: list[str | Path] = ["patch", "-p1", "--no-backup-if-mismatch", "-i", patch]
        compiler = scompiler.shred_cc(self.architecture)

        def build(into: Path) -> None:
            with self._fresh_tree("shreds, baseline, plain", compiler) as (cross, tree):
                cross.run(tree, *apply)
                programs = self.recipe.make(cross, tree)
                costs = {"shreds": _timed(cross, _install(programs, into / "bin/shreds"))}

                # The other two make only a part again, so their times would mean nothing.
                def remake(build: str) -> None:
                    for program in programs:
                        program.unlink()
                    made = self.recipe.make(cross, tree)
                    costs[build] = {"bytes": _install(made, into / "bin" / build)}

                cross.use([*compiler, shred_cc_script.BASELINE])
                remake("baseline")
                cross.use(compiler)
                cross.run(tree, *apply, "--reverse")
                remake("plain")
            (into / _COSTS).write_text(json.dumps(costs))

        key = self._key(scompiler.folder(self.architecture).name, patch, self._overlay)
        return cache.artefact(f"{self.name}-{self.architecture.name}", key, build)

    def vanilla(self) -> Path:
        """A folder with bin/vanilla, which has the peers too."""
        compiler = scompiler.vanilla_cc(self.architecture)

        def build(into: Path) -> None:
            with self._fresh_tree("vanilla", compiler) as (cross, tree):
                size = _install(self.recipe.make(cross, tree), into / "bin/vanilla")
                vanilla = _timed(cross, size)
                _install(self.recipe.make_peers(cross, tree), into / "bin/vanilla")
            (into / _COSTS).write_text(json.dumps({"vanilla": vanilla}))

        key = self._key(*sorted(self._overlay.glob("*.c")))
        return cache.artefact(f"{self.name}-vanilla-{self.architecture.name}", key, build)

    def costs(self) -> dict[str, dict[str, float]]:
        """By build: its size and, for "shreds" and "vanilla", the CPU time that make took."""
        files = [folder / _COSTS for folder in (self.vanilla(), self.compiled())]
        return {
            build: cost for file in files for build, cost in json.loads(file.read_text()).items()
        }
