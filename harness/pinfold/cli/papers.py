# SPDX-License-Identifier: MIT
"""Commands that set papers' results beside ours."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from pinfold.spec.architecture import ARM, X86
from pinfold.support.errors import InputError, unknown

commands = typer.Typer()


@commands.command()
def reproduce(
    paper: Annotated[str, Argument(help="shreds, smv, salus or mvee")],
    machine: Annotated[
        str | None, Option(metavar="NAME", help="[default: cortex-a7, or cascadelake for mvee]")
    ] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="DIR", help="[default: PAPER-results]")
    ] = None,
    seeds: Annotated[int, Option(min=1, max=100, help="Runs of each point.")] = 3,
    only: Annotated[
        list[str] | None,
        Option(metavar="PART", help="Just this table or figure, such as figure6. Repeatable."),
    ] = None,
) -> None:
    """Set a paper's results beside fresh runs."""
    from pinfold.studies.papers import mvee, salus, shreds, smv

    papers = {
        "shreds": shreds.PAPER.reproduce,
        "smv": smv.PAPER.reproduce,
        "salus": salus.PAPER.reproduce,
        "mvee": mvee.PAPER.reproduce,
    }
    if (name := paper.strip().lower()) not in papers:
        raise InputError(unknown("paper", paper, papers))
    machine = machine or (X86 if name == "mvee" else ARM).reference_machine
    folder = output or Path(f"{name}-results")
    raise typer.Exit(papers[name](machine, folder, seeds, only or ()))
