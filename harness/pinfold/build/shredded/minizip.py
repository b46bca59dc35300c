# SPDX-License-Identifier: MIT
"""minizip and miniunz, which come with zlib."""

from pathlib import Path

from pinfold.build.shredded.recipe import ClangBuild, Recipe
from pinfold.build.upstream import LOCKED


def _configure(cross: ClangBuild, tree: Path) -> None:
    # As in Debian's package, or miniunz could not decrypt.
    cross.run(tree, "sed", "-i", "/#define NOUNCRYPT/d", "contrib/minizip/unzip.c")
    cross.run(tree, "./configure", "--static")


def _make(cross: ClangBuild, tree: Path) -> list[Path]:
    folder, variables = tree / "contrib/minizip", cross.variables
    cross.make(tree, "libz.a")
    # The makefile would add -O, and it links with no LDFLAGS.
    flags = f"{variables['CFLAGS']} -I../.. {variables['LDFLAGS']}"
    cross.make(folder, f"CFLAGS={flags}")
    return [folder / "minizip", folder / "miniunz"]


RECIPE = Recipe(LOCKED["zlib"], _configure, _make)
