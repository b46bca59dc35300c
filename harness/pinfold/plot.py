# SPDX-License-Identifier: MIT
"""Draws a selection at the width of a paper's column, in styles that survive grey."""

import math
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FormatStrFormatter, LogLocator, NullFormatter

from pinfold.errors import InputError, unknown
from pinfold.selection import VALUE, Selection

COLUMN_INCHES = 3.33
# Of text, side by side.
_CHARACTERS = 50
MAX_PANELS = 12
# Without a date, the same numbers give the same file.
FORMATS: dict[str, dict[str, None]] = {
    ".pdf": {"CreationDate": None},
    ".svg": {"Date": None},
    ".png": {},
}

# Okabe and Ito's colours. A series also differs in marker, dash and hatch.
_STYLES = [
    ("#000000", "o", "-", ""),
    ("#D55E00", "s", "--", "////"),
    ("#0072B2", "^", "-.", "...."),
    ("#009E73", "D", ":", "xxxx"),
    ("#CC79A7", "v", "-", "\\\\\\\\"),
    ("#E69F00", "P", "--", "----"),
    ("#56B4E9", "X", "-.", "++++"),
    ("#777777", "*", ":", "oo"),
]
_SETTINGS: dict[Any, Any] = {
    "font.size": 7.5,
    "axes.titlesize": 7.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "0.88",
    "grid.linewidth": 0.5,
    "hatch.linewidth": 0.5,
    "legend.frameon": False,
    "legend.columnspacing": 1.0,
    "lines.linewidth": 1.0,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,
    "svg.hashsalt": "pinfold",
    "text.parse_math": False,
}


def _lines(axes: Axes, series: list["pd.Series[float]"], xs: list[Any]) -> list[Any]:
    if len(xs) > 2 and xs[0] > 0 and xs[-1] / xs[0] >= 8:
        axes.set_xscale("log", base=2)
        axes.minorticks_off()
    ticks = xs[:: math.ceil(len(xs) / 8)]
    axes.set_xticks(ticks, [str(x) for x in ticks])
    return [
        axes.plot(xs, values, color=colour, marker=marker, linestyle=dash, fillstyle="none")[0]
        for values, (colour, marker, dash, _) in zip(series, _STYLES, strict=False)
    ]


def _bars(
    axes: Axes, series: list["pd.Series[float]"], xs: list[Any], floor: int, room: int
) -> list[Any]:
    """`room` is the characters that fit under the panel."""
    width = 0.8 / len(series)
    axes.set_xticks(range(len(xs)), [str(x) for x in xs])
    if len(xs) * max(len(str(x)) + 1 for x in xs) > room:
        axes.tick_params(axis="x", rotation=40, labelrotation_mode="xtick")
    return [
        axes.bar(
            [at - 0.4 + width * (index + 0.5) for at in range(len(xs))],
            values - floor,
            width,
            floor,
            facecolor="white",
            edgecolor=colour,
            hatch=hatch,
            linewidth=0.6,
        )
        for index, (values, (colour, _, _, hatch)) in enumerate(zip(series, _STYLES, strict=False))
    ]


def draw(selection: Selection, *, log: bool = False) -> Figure:
    rows, x, by = selection.rows, selection.x, selection.by
    numeric = pd.api.types.is_numeric_dtype(rows[x])
    xs = sorted(rows[x].unique()) if numeric else list(rows[x].unique())
    names = list(rows[by].unique()) if by else [None]
    panels = list(rows.groupby(selection.panels, sort=False)) if selection.panels else [((), rows)]
    if len(names) > len(_STYLES) or len(panels) > MAX_PANELS:
        raise InputError(
            f"that is {len(names)} series in {len(panels)} panels, and a figure holds "
            f"{len(_STYLES)} in {MAX_PANELS}. Choose values with --where AXIS=VALUE"
        )

    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    lines = math.ceil(len(panels) / columns)
    figure = Figure((COLUMN_INCHES, 0.8 + 1.5 * lines), layout="constrained")
    grid = list(figure.subplots(lines, columns, sharey=True, squeeze=False).flat)
    for unused in grid[len(panels) :]:
        unused.remove()

    for axes, (values, panel) in zip(grid, panels, strict=False):
        series = [
            (panel[panel[by] == name] if by else panel).set_index(x)[VALUE].reindex(xs)
            for name in names
        ]
        # A ratio's bar grows from 1, so that it shows the overhead.
        floor = int(selection.normalised)
        handles = (
            _lines(axes, series, xs)
            if numeric
            else _bars(axes, series, xs, floor, _CHARACTERS // columns)
        )
        title = zip(selection.panels, values, strict=True)
        axes.set_title("\n".join(f"{axis} = {value}" for axis, value in title))
        axes.grid(axis="y")

    first = grid[0]
    if log:
        first.set_yscale("log")
        low, high = first.get_ylim()
        first.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 200 else (1,)))
        first.yaxis.set_minor_formatter(NullFormatter())
    elif not selection.normalised:
        first.set_ylim(bottom=0)
    plain = selection.normalised
    first.yaxis.set_major_formatter(FormatStrFormatter("%g") if plain else EngFormatter(sep=""))
    figure.supxlabel(x, fontsize="medium")
    figure.supylabel(selection.y_label, fontsize="medium")
    if by:
        labels = [name if isinstance(name, str) else f"{by} = {name}" for name in names]
        longest = max(map(len, labels))
        figure.legend(
            handles, labels, loc="outside upper center", ncols=max(1, _CHARACTERS // (longest + 7))
        )
    return figure


def save(selection: Selection, file: Path, *, log: bool = False) -> None:
    suffix = file.suffix.lower()
    if suffix not in FORMATS:
        raise InputError(f"{file}: {unknown('file type', suffix, FORMATS)}")
    with mpl.rc_context(_SETTINGS):
        figure = draw(selection, log=log)
        file.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(file, dpi=300, metadata=FORMATS[suffix])
