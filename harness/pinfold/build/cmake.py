# SPDX-License-Identifier: MIT
"""Builds one of the project's CMake projects for the host."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from pinfold.build import cache, worktree
from pinfold.build.steps import jobs, step, tool_version


def build(kind: str, files: Mapping[Path, Path], top: str, product: str, *settings: str) -> Path:
    """Return the product. `files` go by their paths in the tree, whose project is in `top`."""
    # CMake remembers a setting that it is no longer given, so other settings get another folder.
    base = cache.digest(tool_version("c++"), settings, list(map(str, files)))

    def make(folder: Path) -> None:
        with cache.work_folder(f"{kind}-{base}") as work:
            worktree.copy_changed(files, work)
            options = ["-GNinja", f"-S{top}", "-Bobjects", "-DCMAKE_BUILD_TYPE=Release", *settings]
            step(["cmake", *options], cwd=work)
            step(["ninja", jobs()], cwd=work / "objects", title=f"Building the {kind}")
            shutil.copy(work / "objects" / product, folder)

    return cache.artefact(kind, cache.digest(base, *files.values()), make) / product
