# SPDX-License-Identifier: MIT
"""Commands that start a kernel tree of the user's own."""

import shlex
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from pinfold.build import kernel_export, upstream
from pinfold.results import outputs
from pinfold.support import console

commands = typer.Typer()

NewFolder = Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")]


@commands.command()
def export_patches(folder: NewFolder) -> None:
    """Write pinfold's changes to Linux 6.12.y as a series of patches."""
    outputs.check_place(folder)
    print(*kernel_export.export_patches(folder), sep="\n")
    place = shlex.quote(str(folder.resolve()))
    base = upstream.LINUX.locked_version.partition("-")[0]
    console.err.print(f"In a checkout of Linux v{base}, run: git am {place}/*.patch")


@commands.command()
def export_tree(folder: NewFolder) -> None:
    """Write the guest kernel's whole source tree, with the patches applied."""
    outputs.check_place(folder)
    kernel_export.export_tree(folder)
    console.err.print(f"Build and boot it with --kernel-tree {shlex.quote(str(folder))}")
