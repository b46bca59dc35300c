# SPDX-License-Identifier: MIT
"""Commands that present results."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from pinfold.cli.options import RegionName
from pinfold.results import file_kinds, outputs
from pinfold.results.manifest import REPORT
from pinfold.spec.figures import FIGURE_TYPES, FigureOptions
from pinfold.support import console
from pinfold.support.errors import InputError

commands = typer.Typer()

Folder = Annotated[Path, Argument(metavar="DIR", help="What a sweep wrote.")]
Folders = Annotated[
    list[Path],
    Argument(metavar="DIR...", help="What sweeps wrote. Several make the axis 'folder'."),
]
Metric = Annotated[
    str, Option("--y", metavar="METRIC", help="A counter, seconds, or a program's own number.")
]
Baseline = Annotated[str | None, Option(metavar="AXIS=VALUE", help="Divide by this.")]
Where = Annotated[list[str] | None, Option(metavar="AXIS=VALUE", help="Keep only.")]
Percent = Annotated[bool, Option("--percent", help="The overhead in percent, not the ratio.")]
Geomean = Annotated[bool, Option("--geomean", help="Add the geometric mean along --x.")]
ShowBaseline = Annotated[bool, Option("--show-baseline", help="Keep the baseline's own series.")]
Rename = Annotated[
    list[str] | None, Option(metavar="OLD=NEW", help="Rename an axis, a value, or AXIS=VALUE.")
]
Order = Annotated[list[str] | None, Option(metavar="AXIS=A,B", help="Put these values first.")]
XLabel = Annotated[str | None, Option(metavar="TEXT", help="What to call --x.")]
YLabel = Annotated[str | None, Option(metavar="TEXT", help="What to call the numbers.")]


def _options(context: typer.Context) -> FigureOptions:
    """Gather those of a command's parameters that describe a figure."""
    options = FigureOptions(**context.params | {"output": []})
    options.check()
    return options


@commands.command()
def plot(
    context: typer.Context,
    folders: Folders,
    x: Annotated[str | None, Option("--x", metavar="AXIS", help="An axis, or 'region'.")] = None,
    output: Annotated[
        Path | None,
        Option(
            "-o",
            "--output",
            metavar="FILE",
            help=".pdf, .svg or .png. Without --x, a folder.  [default: DIR]",
        ),
    ] = None,
    y: Metric = "cycles",
    region: RegionName = None,
    by: Annotated[str | None, Option(metavar="AXIS", help="One series for each value.")] = None,
    baseline: Baseline = None,
    where: Where = None,
    percent: Percent = False,
    geomean: Geomean = False,
    show_baseline: ShowBaseline = False,
    rename: Rename = None,
    order: Order = None,
    xlabel: XLabel = None,
    ylabel: YLabel = None,
    log: Annotated[bool, Option("--log", help="A logarithmic y axis.")] = False,
    kind: Annotated[
        str | None,
        Option(
            "--kind",
            metavar="KIND",
            help="lines, bars, heatmap or stacked.  [default: lines for numbers, bars for names]",
        ),
    ] = None,
    width: Annotated[
        str, Option("--width", metavar="WIDTH", help="column, page (two columns), or inches.")
    ] = "column",
    own_scales: Annotated[bool, Option("--own-scales", help="A scale for each panel.")] = False,
    experiment: Annotated[
        Path | None, Option(metavar="FILE", help="Draw this experiment's figures, not DIR's.")
    ] = None,
    figure: Annotated[
        list[str] | None, Option(metavar="NAME", help="Draw only this figure of the experiment.")
    ] = None,
) -> None:
    """Draw a sweep. Seeds give a mean and its 95% interval, and other axes become panels.

    Without --x, write all the figures and tables that the sweep's experiment holds.
    """
    from pinfold.cli.figure_files import load_all, redraw, write

    options = _options(context)
    if options == FigureOptions() and not (output and output.suffix.lower() in FIGURE_TYPES):
        redraw(folders, experiment, figure or (), output or folders[0])
        return
    if experiment or figure:
        raise InputError(
            "an experiment's figures take their options from it, and -o names a folder for them"
        )
    if x is None or output is None:
        raise InputError(
            "a figure needs --x AXIS and -o FILE. For the experiment's figures, give only DIR"
        )
    outputs.check_file(output, outputs.by_suffix(output, file_kinds.FIGURES))
    write(folders, load_all(folders), options, output)


@commands.command()
def table(
    context: typer.Context,
    folders: Folders,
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
    percent: Percent = False,
    geomean: Geomean = False,
    show_baseline: ShowBaseline = False,
    rename: Rename = None,
    order: Order = None,
    xlabel: XLabel = None,
    ylabel: YLabel = None,
) -> None:
    """Write the numbers that plot would draw, as LaTeX, CSV or Markdown."""
    from pinfold.cli.figure_files import load_all, write

    options = _options(context)
    outputs.by_suffix(output, file_kinds.tables())
    write(folders, load_all(folders), options, output)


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
