# SPDX-License-Identifier: MIT
"""The command that shows a trace."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from pinfold.support import console

commands = typer.Typer()


@commands.command()
def timeline(
    trace: Annotated[Path, Argument(help="From run --trace, or a CSV file with core and pool.")],
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help="A .json file.")],
    machine: Annotated[
        str | None, Option(metavar="NAME", help="Whose clock to use.  [default: the trace's]")
    ] = None,
) -> None:
    """Turn a trace into a timeline for Perfetto, with a track for each core."""
    from pinfold.timeline.convert import convert

    convert(trace, output, machine)
    console.err.print(f"The timeline, to open in Perfetto: {output}")
