# SPDX-License-Identifier: MIT
"""A sweep's folder, and what it keeps so that the sweep can be run again elsewhere."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from pinfold.build.cache import digest
from pinfold.build.kernel_tree import uncommitted
from pinfold.build.sandbox.origin import layout_of
from pinfold.results import file_kinds, outputs
from pinfold.results.manifest import (
    LOCK,
    POINTS,
    REPORT,
    SOURCES,
    TABLE,
    Manifest,
    find_manifest,
    point_folders,
    read_manifest,
    write_manifest,
)
from pinfold.support import console, durable
from pinfold.support.errors import InputError
from pinfold.support.hashes import file_hash

# Each file with its hash, and each empty folder with None.
Sources = Mapping[Path, str | None]


@dataclass(frozen=True)
class ResultsFolder:
    path: Path

    @cached_property
    def manifest(self) -> Manifest:
        return read_manifest(self.path)

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(self.path / LOCK).acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"another sweep is writing to {self.path}. Wait for it, or choose another -o"
            ) from None
        with held:
            for folder in (self.path, self.path / POINTS):
                durable.remove_partial(folder)
            yield

    def point(self, index: int, count: int, description: str) -> Path:
        """The names sort in the order of the points."""
        slug = re.sub(r"[^\w=.-]+", "_", description, flags=re.ASCII)[:100]
        return self.path / POINTS / f"{index:0{len(str(count))}}_{slug}".rstrip("_")

    def points(self) -> list[Path]:
        return point_folders(self.path)

    def remove_report(self) -> None:
        """Call this before anything changes that the report shows."""
        if outputs.remove(self.path / REPORT, file_kinds.REPORT):
            console.err.print(
                f"Removed {self.path / REPORT}, which is out of date. pinfold report makes another"
            )

    def begin(self, manifest: Manifest, sources: Sources) -> None:
        """Write the manifest, and copy the user's files.

        What the old manifest describes goes first, so that an interruption leaves no mixture.
        """
        root = Path(os.path.commonpath([path.parent for path in sources] or [Path("/")]))
        names = {str(path.relative_to(root)): sha256 for path, sha256 in sources.items() if sha256}
        kept = {"root": str(root), "sources": names, "layout": layout_of(root, sources)}
        complete = manifest.model_copy(update=kept)
        earlier = find_manifest(self.path)
        # The results stay if only the files' times have changed.
        ignored = {"layout"}
        if not earlier or earlier.model_dump(exclude=ignored) != complete.model_dump(
            exclude=ignored
        ):
            self.remove_report()
            (self.path / TABLE).unlink(missing_ok=True)
        durable.remove(self.path / SOURCES)
        write_manifest(self.path, complete)
        with durable.replacing(self.path / SOURCES) as partial:
            partial.mkdir()
            for path, sha256 in sources.items():
                copy = partial / path.relative_to(root)
                (copy.parent if sha256 else copy).mkdir(parents=True, exist_ok=True)
                if sha256:
                    shutil.copy(path, copy)

    def keep_patches(self, trees: Iterable[Path]) -> None:
        """A kernel tree is too large to copy. With its commit, this says what it held."""
        for tree in trees:
            if patch := uncommitted(tree):
                (self.path / SOURCES / f"{tree.name}-{digest(str(tree))[:4]}.patch").write_bytes(
                    patch
                )

    def check_sources(self) -> None:
        for name, sha256 in self.manifest.sources.items():
            file = self.path / SOURCES / name
            if not file.is_file() or file_hash(file) != sha256:
                state = "has been changed" if file.exists() else "is missing"
                raise InputError(f"{file} {state}, so this would not be the same experiment")

    def kept(self, original: Path) -> Path:
        """Where a file or folder of the author's is now. What was not copied stays where it was."""
        root = self.manifest.root
        if root and original.is_relative_to(root):
            copy = self.path.resolve() / SOURCES / original.relative_to(root)
            if copy.exists():
                return copy
        return original
