# SPDX-License-Identifier: MIT
"""Commands that present results."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from pinfold.cli.options import RegionName
from pinfold.results import file_kinds, outputs
from pinfold.results.manifest import REPORT, TABLE
from pinfold.results.table import load, unfinished
from pinfold.support import console

if TYPE_CHECKING:
    from pinfold.selection import Request, Selection

commands = typer.Typer()

Folder = Annotated[Path, Argument(metavar="DIR", help="What a sweep wrote.")]
Metric = Annotated[str, Option("--y", metavar="METRIC", help="A counter.")]
Baseline = Annotated[str | None, Option(metavar="AXIS=VALUE", help="Divide by this.")]
Where = Annotated[list[str] | None, Option(metavar="AXIS=VALUE", help="Keep only.")]


def _selected(folder: Path, request: "Request") -> "Selection":
    from pinfold.selection import select

    rows = load(folder)
    if problem := unfinished(folder, rows):
        console.err.print(f"warning: {problem}")
    selection = select(rows, request)
    if selection.left_out:
        console.err.print(selection.left_out)
    return selection


@commands.command()
def plot(
    folder: Folder,
    x: Annotated[str, Option("--x", metavar="AXIS", help="An axis, or 'region'.")],
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help=".pdf, .svg or .png")],
    y: Metric = "cycles",
    region: RegionName = None,
    by: Annotated[str | None, Option(metavar="AXIS", help="One series for each value.")] = None,
    baseline: Baseline = None,
    where: Where = None,
    log: Annotated[bool, Option("--log", help="A logarithmic y axis.")] = False,
    kind: Annotated[
        str | None,
        Option(
            "--kind",
            metavar="KIND",
            help="lines, bars, heatmap or stacked.  [default: lines for numbers, bars for names]",
        ),
    ] = None,
) -> None:
    """Draw a sweep. Seeds are averaged, and other axes that vary become panels."""
    from pinfold.plot import KINDS, save
    from pinfold.selection import Request, one_of

    outputs.check_file(output, outputs.by_suffix(output, file_kinds.FIGURES), [folder / TABLE])
    kind = None if kind is None else one_of("kind", kind, KINDS)
    request = Request(x, y, region, by, baseline, where or (), causes=kind == "stacked")
    save(_selected(folder, request), output, log=log, kind=kind)
    console.err.print(f"The figure: {output}")


@commands.command()
def table(
    folder: Folder,
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help=".tex, .csv or .md")],
    x: Annotated[
        str | None,
        Option("--x", metavar="AXIS", help="One row for each value.  [default: the longest axis]"),
    ] = None,
    y: Metric = "cycles",
    region: RegionName = None,
    by: Annotated[str | None, Option(metavar="AXIS", help="One column for each value.")] = None,
    baseline: Baseline = None,
    where: Where = None,
) -> None:
    """Write the numbers that plot would draw, as LaTeX, CSV or Markdown."""
    from pinfold.selection import Request
    from pinfold.tables.export import save

    outputs.check_file(output, outputs.by_suffix(output, file_kinds.TABLES), [folder / TABLE])
    save(_selected(folder, Request(x, y, region, by, baseline, where or ())), output)
    console.err.print(f"The table: {output}")


@commands.command()
def report(
    folder: Folder,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="[default: DIR/report.html]")
    ] = None,
) -> None:
    """Write one HTML page about a sweep: figures, failed points, the table and provenance."""
    from pinfold.report import write

    output = output or folder / REPORT
    write(folder, output)
    console.err.print(f"The report: {output}")
