# SPDX-License-Identifier: MIT
"""Runs a user's own build, and learns what it depends on by watching it.

Every path that a tool uses passes through the tracer. Installed files are used in place. Any other
path leads into a mirror, which copies the user's file on first use. So a build writes nothing of
the user's, and its observations are complete: they include the files that it looked for in vain.
The cached result is used for as long as every observation holds.

This keeps honest builds apart from the user's files. It is no defence against a hostile Makefile.
"""

import inspect
import itertools
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from elftools.common.exceptions import ELFError

from pinfold.build import cache
from pinfold.build.elf import Elf
from pinfold.build.sandbox import tracer
from pinfold.build.sandbox.mirror import Mirror
from pinfold.build.sandbox.observations import FILE, Observations, kind_of
from pinfold.build.sandbox.origin import Origin
from pinfold.build.sandbox.tracer import Use
from pinfold.support import processes
from pinfold.support.errors import InputError, PinfoldError, SetupError

_MISSING = re.compile(r"(?m)^.*(?:No rule to make target|No such file|not found|cannot find).*")


class Sandbox:
    def __init__(self, scratch: Path, seen: Observations, prebuilt: Collection[Path] = ()) -> None:
        self._seen, self._mirror = seen, Mirror(scratch, seen, prebuilt)
        # The copies of / and of the folder that is built.
        self.root, self.work = Path(self._mirror.root), Path(self._mirror.work)
        # A folder for tools and temporary files, which is not watched.
        self.private = scratch / "private"
        self.private.mkdir()

    @property
    def environment(self) -> dict[str, str]:
        """Return the variables that keep tools' caches and settings out of the sources."""
        return {
            "HOME": self._seen.origin.home,
            **dict.fromkeys(("TMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"), str(self.private)),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "CCACHE_DISABLE": "1",
        }

    def step(
        self, command: processes.Command, *, env: Mapping[str, str] | None = None, **options: Any
    ) -> str:
        """Run a command as steps.step() does. An error names the user's files, not the copies."""
        options = {"cwd": self.work, "env": {**self.environment, **(env or {})}, **options}
        try:
            return tracer.traced_step(command, self._mirror.prepare, **options)
        except PinfoldError as error:
            folder = str(self._seen.origin.here(self._seen.folder))
            text = str(error).replace(str(self.work), folder).replace(str(self.root), "")
            raise type(error)(text) from None

    def place(self, name: Path) -> Path:
        """Return a path in the built folder, with whatever the user has there brought in."""
        self._mirror.prepare(Use.LOOK, str(self.work / name))
        return self.work / name

    def made(self, path: Path) -> bool:
        """Return whether the build wrote this file of the copy."""
        return str(path) in self._mirror.written or str(path) not in self._mirror.brought

    def is_stand_in(self, path: Path) -> bool:
        """Return whether it is an empty file that only shows one of the user's in a listing."""
        return not path.is_symlink() and path.is_file() and not self._mirror.is_settled(str(path))

    def reads_its_own_text(self) -> bool:
        """Return whether the build read a file that it also wrote, other than a compiled one."""
        return any(kind_of(Path(each)) == FILE for each in self._mirror.read & self._mirror.written)

    def forget_unread(self) -> None:
        """For a step that only asks whether the sources are there. An edit then leaves it valid."""
        self._mirror.forget_unread()

    def without_own_paths(self, data: bytes) -> bytes:
        """Turn a compiled-in path of the built folder into the guest's /, at the same length."""
        data = data.replace(bytes(self.work), b"/" * len(bytes(self.work)))
        self._seen.depends_on_place |= bytes(self.root) in data
        return data.replace(bytes(self.root), b"/" * len(bytes(self.root)))

    def missed(self, failure: str) -> set[Path]:
        """Return the compiled files that the build needed and did not make."""
        mirror, complaints = self._mirror, "\n".join(_MISSING.findall(failure))
        named = set(re.findall(r"[^\s/'`\":]+", complaints))
        remade = set(map(os.path.basename, mirror.written))

        def is_needed(place: str, original: Path) -> bool:
            if place in mirror.read or original.name in named:
                return True
            # Make and the shell look for a command first, and may well go on without it.
            is_spare = failure or original.name in remade
            return not is_spare and _is_executable(self._seen.origin.here(original))

        return {
            original
            for place, original in mirror.left_out.items()
            if not (place in mirror.written or os.path.exists(place)) and is_needed(place, original)
        }


def _is_executable(path: Path | None) -> bool:
    with suppress(ELFError):
        return bool(path and Elf.parse(path.read_bytes()).is_executable)
    return False


def _observer(folder: Path) -> Observations:
    origin = Origin.of(folder)
    return Observations(origin, origin.original(folder))


@contextmanager
def _sandbox(seen: Observations, prebuilt: Collection[Path] = ()) -> Iterator[Sandbox]:
    # This path has the same length everywhere, and no space to trip a recipe.
    with tempfile.TemporaryDirectory(prefix="pinfold-", dir="/tmp") as scratch:
        yield Sandbox(Path(scratch).resolve(), seen, prebuilt)


def step_in(folder: Path, command: processes.Command, **options: Any) -> str:
    """Run one command in a sandbox of the folder, and cache nothing."""
    with _sandbox(_observer(folder)) as sandbox:
        return sandbox.step(command, **options)


# Builds in the sandbox, and puts what is to be cached in the folder.
Recipe = Callable[[Sandbox, Path], object]


def _run(recipe: Recipe, seen: Observations, into: Path) -> InputError | None:
    """Return the failure, if there is one.

    Compiled files are left out, since they may be old or for the host. If the build turns out to
    need one that it does not make, such as a vendor's library, it is run again with that one.
    """
    prebuilt: set[Path] = set()
    while True:
        into.mkdir()
        with _sandbox(seen, prebuilt) as sandbox:
            try:
                recipe(sandbox, into)
                failure = None
            except InputError as error:
                failure = error
            missed = sandbox.missed(str(failure or ""))
        if not missed:
            return failure
        prebuilt |= missed
        shutil.rmtree(into)


@dataclass(frozen=True)
class Built:
    # It holds what the recipe put there, and is None if the recipe failed.
    products: Path | None
    # The user's files, links and folders that the build used.
    sources: list[Path]


def cached(kind: str, key: str, folder: Path, recipe: Recipe, *, may_fail: bool = False) -> Built:
    """Return an earlier build of the folder whose observations still hold, or else a new one.

    `key` is as for cache.artefact(). With `may_fail`, a failure is cached too, and is not raised.
    """
    seen = _observer(folder)
    new: list[Path] = []

    def build(into: Path) -> None:
        if reason := tracer.why_unavailable():
            raise SetupError(
                f"pinfold learns what the build of {folder} reads by tracing it, which this host "
                f"refuses ({reason}). Leave the debugger, allow ptrace, or bring an executable"
            )
        if failure := _run(recipe, seen, into / "products"):
            if not may_fail:
                raise failure
            shutil.rmtree(into / "products")
        seen.save(into)
        new.append(into)

    code = [Path(inspect.getfile(recipe)), *sorted(Path(__file__).parent.glob("*.*"))]
    key = cache.digest(key, seen.folder.name, seen.origin.home, os.get_exec_path(), *code)
    # The builds that share a key are numbered. The first number that is free gets a new one.
    for number in itertools.count():
        saved = cache.artefact(kind, f"{key}-{number}", build)
        succeeded = (saved / "products").exists()
        if new or ((succeeded or may_fail) and seen.still_hold(saved)):
            break
    return Built(saved / "products" if succeeded else None, seen.sources(saved))
