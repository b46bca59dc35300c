# SPDX-License-Identifier: MIT
"""What all kinds of figure share: sizes, styles that survive grey, labels and panels."""

import math
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.textpath import text_to_path
from matplotlib.ticker import EngFormatter, FormatStrFormatter, Formatter, LogLocator, NullFormatter

from pinfold.selection import Selection
from pinfold.support.console import printable
from pinfold.support.errors import InputError

COLUMN_INCHES = 3.33
MAX_PANELS = 12
# These are in points. ROOM is what the panels of a line share, beside the y axis.
FONT = 7.5
SMALL_FONT = 6.0
ROOM = 200.0
_NAME_ROOM = 150.0
NARROW = "Choose values with --where AXIS=VALUE"

# Okabe and Ito's colours. A series also differs in marker, dash and hatch.
STYLES = [
    ("#000000", "o", "-", ""),
    ("#D55E00", "s", "--", "////"),
    ("#0072B2", "^", "-.", "...."),
    ("#009E73", "D", ":", "xxxx"),
    ("#CC79A7", "v", "-", "\\\\\\\\"),
    ("#E69F00", "P", "--", "----"),
    ("#56B4E9", "X", "-.", "++++"),
    ("#777777", "*", ":", "oo"),
]
ERROR_BARS: dict[str, Any] = {"fmt": "none", "elinewidth": 0.6, "capsize": 1.5, "capthick": 0.6}
SETTINGS: dict[Any, Any] = {
    "font.size": FONT,
    "axes.titlesize": FONT,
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
    # Whatever the user's matplotlibrc says, a name is not a formula.
    "text.parse_math": False,
    "text.usetex": False,
}

Panels = list[tuple[Axes, pd.DataFrame]]


@cache
def _glyphs(font: str) -> frozenset[int]:
    return frozenset(get_font(font).get_charmap())


def label(value: object, room: float = _NAME_ROOM) -> str:
    """One line, with escapes for what the font lacks. A name wider than `room` loses its middle."""
    glyphs = _glyphs(findfont(FontProperties()))
    text = "".join(c if ord(c) in glyphs else ascii(c)[1:-1] for c in printable(str(value)))
    if len(text) * FONT <= room:
        return text
    # No letter is narrower than 2 points.
    short, half = text, min(len(text) // 2, int(room / 4))
    while len(short) > room / 2 or widest([short]) > room:
        half -= 1 + half // 10
        short = f"{text[:half]}…{text[-half:]}"
    return short


def widest(texts: Sequence[str], size: float = FONT) -> float:
    """In points. Measuring is slow, so the longest few stand for all."""
    font = FontProperties(size=size)
    longest = sorted({line for text in texts for line in text.split("\n")}, key=len)[-8:]
    return max(text_to_path.get_text_width_height_descent(t, font, False)[0] for t in longest)


def name_ticks(axes: Axes, places: Sequence[float], names: Sequence[object], room: float) -> float:
    """Slants names that do not fit, then thins them out. Returns the further points of height."""
    # A missing number can be guessed from its neighbours, and a name cannot.
    step = math.ceil(len(names) * FONT * (0.9 if isinstance(names[0], str) else 1.6) / room)
    texts = [label(name) for name in names[::step]]
    axes.set_xticks(places[::step], texts)
    width = widest(texts)
    if len(texts) * (width + 3) <= room:
        return 0
    # At a slant, a long name would run off the figure's left edge.
    if width > 60 or len(texts) * FONT * 1.7 > room:
        axes.tick_params(axis="x", rotation=90)
        return width - FONT
    axes.tick_params(axis="x", rotation=40, labelrotation_mode="xtick")
    return max(0, 0.64 * width - 20)


def panels(
    selection: Selection, need: float = 0, inches: float = 1.5
) -> tuple[Figure, Panels, float]:
    """Each is `need` points wide, if one can be, and `inches` high. Also returns their width."""
    rows, axes = selection.rows, selection.panels
    if axes and (count := rows.groupby(axes).ngroups) > MAX_PANELS:
        raise InputError(
            f"that is {count:,} panels, for {' and '.join(axes)}, and a figure holds "
            f"{MAX_PANELS}. {NARROW}"
        )
    groups = list(rows.groupby(axes, sort=False)) if axes else [((), rows)]
    titles = [
        "\n".join(label(f"{axis} = {value}") for axis, value in zip(axes, values, strict=True))
        for values, _ in groups
    ]
    fit = max(1, int(ROOM // max(need, widest(titles), 1)))
    columns = min(len(groups), 2 if len(groups) == 4 else 3, fit)
    lines = math.ceil(len(groups) / columns)

    height = 0.8 + lines * (inches + 0.12 * max(0, len(axes) - 1))
    figure = Figure((COLUMN_INCHES, height), layout="constrained")
    grid = list(figure.subplots(lines, columns, sharey=True, squeeze=False).flat)
    for unused in grid[len(groups) :]:
        unused.remove()
    for each, title in zip(grid, titles, strict=False):
        each.set_title(title)
    return figure, [(a, rows) for a, (_, rows) in zip(grid, groups, strict=False)], ROOM / columns


def heighten(figure: Figure, points: float, *, each_line: bool = False) -> None:
    """Text takes its room from the page, and not from the panels."""
    spec = figure.axes[0].get_gridspec()
    lines = spec.nrows if spec and each_line else 1
    figure.set_figheight(figure.get_figheight() + lines * points / 72)


def number_format(selection: Selection) -> Formatter:
    return FormatStrFormatter("%g") if selection.normalised else EngFormatter(sep="")


def log_ticks(low: float, high: float) -> LogLocator:
    return LogLocator(subs=(1, 2, 5) if high / low < 200 else (1,))


def value_label(selection: Selection, room: float) -> str:
    text = label(selection.y_label, 2 * room)
    lines = [text] if widest([text]) < room else re.split(" (?=relative to )", text, maxsplit=1)
    return "\n".join(label(line, room) for line in lines)


def value_axis(figure: Figure, selection: Selection, *, log: bool, from_zero: bool) -> None:
    first = figure.axes[0]
    if log:
        first.set_yscale("log")
        first.yaxis.set_major_locator(log_ticks(*first.get_ylim()))
        first.yaxis.set_minor_formatter(NullFormatter())
    elif from_zero:
        first.set_ylim(bottom=0)
    first.yaxis.set_major_formatter(number_format(selection))
    for axes in figure.axes:
        axes.grid(axis="y")
    text = value_label(selection, 72 * figure.get_figheight() - 15)
    figure.supylabel(text, fontsize="medium", multialignment="center")


def legend(figure: Figure, handles: Sequence[Any], texts: Sequence[str], **options: Any) -> None:
    handle = (options.get("handlelength", 2) + options.get("handletextpad", 0.8) + 0.8) * FONT
    columns = max(1, int(72 * COLUMN_INCHES // (widest(texts) + handle)))
    lines = math.ceil(len(texts) / columns)
    columns = math.ceil(len(texts) / lines)
    figure.legend(handles, texts, loc="outside upper center", ncols=columns, **options)
    heighten(figure, (lines - 1) * 1.5 * FONT)


def footer(figure: Figure, selection: Selection, name: str, spread: str) -> None:
    """The x axis's name, and under it what was done with seeds. `spread` names its marks."""
    notes = []
    if selection.seeds:
        notes.append(
            f"Mean of {selection.counted}{spread and f'; {spread}: ±1 standard deviation'}"
        )
        notes += [selection.left_out.partition(":")[0]] if selection.left_out else []
    figure.supxlabel(name + "\n " * len(notes), fontsize="medium")
    heighten(figure, len(notes) * 1.2 * FONT)
    if notes:
        above = 3 / 72 / figure.get_figheight()
        figure.text(0.5, above, "\n".join(notes), ha="center", va="bottom", size=SMALL_FONT)
