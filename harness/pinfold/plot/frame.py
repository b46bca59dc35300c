# SPDX-License-Identifier: MIT
"""What surrounds a figure's data: its panels, value axis, legend and footer."""

import math
import re
from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, Formatter, FuncFormatter, LogLocator, NullFormatter

from pinfold.plot.style import (
    ERROR_BARS,
    FONT,
    MAX_PANELS,
    NARROW,
    SMALL_FONT,
    Look,
    label,
    name_ticks,
    widest,
)
from pinfold.selection import MARGIN, TIE, VALUE, Selection
from pinfold.spec.figures import FOLDER
from pinfold.support.errors import InputError

Panels = list[tuple[Axes, pd.DataFrame]]
TIE_SIGN = "\N{ALMOST EQUAL TO}"
# In points: what the numbers of a further scale take of a panel's width.
_SCALE_ROOM = 22


def _title(selection: Selection, axis: str, value: Any) -> str:
    renamed = selection.names.get((axis, value))
    plain = value if axis == FOLDER else f"{selection.name(axis)} = {value}"
    return label(plain if renamed is None else renamed)


def panels(
    selection: Selection, look: Look, need: float = 0, inches: float = 1.5
) -> tuple[Figure, Panels, float]:
    """Each is `need` points wide, if one can be, and `inches` high. Also returns their width."""
    rows, axes = selection.rows, selection.panels
    if axes and (count := rows.groupby(axes).ngroups) > MAX_PANELS:
        raise InputError(
            f"that is {count:,} panels, for {' and '.join(axes)}, and a figure holds "
            f"{MAX_PANELS}. {NARROW}"
        )
    groups: dict[Any, pd.DataFrame] = dict(iter(rows.groupby(axes))) if axes else {(): rows}
    keys = selection.in_order(axes, list(groups))
    titles = [
        "\n".join(_title(selection, *each) for each in zip(axes, key, strict=True)) for key in keys
    ]
    scale = _SCALE_ROOM if look.own_scales else 0
    fit = max(1, int((look.room + scale) // (max(need, widest(titles), 66) + scale)))
    lines = math.ceil(len(keys) / fit)
    columns = math.ceil(len(keys) / lines)

    height = 0.8 + lines * (inches + 0.12 * max(0, len(axes) - 1))
    figure = Figure((look.inches, height), layout="constrained")
    grid = list(figure.subplots(lines, columns, sharey=not look.own_scales, squeeze=False).flat)
    for unused in grid[len(keys) :]:
        unused.remove()
    for each, title in zip(grid, titles, strict=False):
        each.set_title(title)
    room = (look.room + scale) / columns - scale
    return figure, [(each, groups[key]) for each, key in zip(grid, keys, strict=False)], room


def heighten(figure: Figure, points: float, *, each_line: bool = False) -> None:
    """Text takes its room from the page, and not from the panels."""
    spec = figure.axes[0].get_gridspec()
    lines = spec.nrows if spec and each_line else 1
    figure.set_figheight(figure.get_figheight() + lines * points / 72)


def x_names(axes: Axes, selection: Selection, xs: Sequence[Any], room: float) -> float:
    """Name the places 0, 1, 2 and so on. Returns the further points of height."""
    if selection.geomean:
        axes.axvline(len(xs) - 1.5, color="0.5", linewidth=0.5, linestyle=":")
    return name_ticks(axes, range(len(xs)), [selection.name(selection.x, x) for x in xs], room)


def whiskers(axes: Axes, places: Sequence[float], rows: pd.DataFrame) -> None:
    """Draw the bars' intervals, with a sign above each that is a tie."""
    axes.errorbar(places, rows[VALUE], rows[MARGIN], color="black", **ERROR_BARS)
    for place, top, tie in zip(places, rows[VALUE] + rows[MARGIN], rows[TIE].eq(True), strict=True):
        if tie:
            text = axes.annotate(TIE_SIGN, (place, top), ha="center", va="bottom", color="0.3")
            text.set(size=SMALL_FONT, in_layout=False)


def number_format(selection: Selection) -> Formatter:
    """Such as 0.002, 20 and 20k. A ratio never has a prefix."""
    prefixed = EngFormatter(sep="")
    return FuncFormatter(
        lambda n, _: (
            Formatter.fix_minus(f"{n:zg}") if selection.normalised or abs(n) < 1000 else prefixed(n)
        )
    )


def log_ticks(low: float, high: float) -> LogLocator:
    return LogLocator(subs=(1, 2, 5) if high / low < 200 else (1,))


def value_label(selection: Selection, room: float, spare: float = 0) -> str:
    """One line if that leaves `spare` points of the room, and otherwise two."""
    text = label(selection.y_label, 2 * room)
    spaces = [each.start() for each in re.finditer(" ", text)]
    if widest([text]) < room - spare or not spaces:
        return label(text, room)
    at = text.rfind(" relative to ")
    at = at if at > 0 else min(spaces, key=lambda space: abs(2 * space - len(text)))
    return f"{label(text[:at], room)}\n{label(text[at + 1 :], room)}"


def value_axis(
    figure: Figure, panels: Panels, selection: Selection, look: Look, *, from_zero: bool
) -> None:
    for axes, rows in panels if look.own_scales else [(panels[0][0], selection.rows)]:
        if look.log and (rows[VALUE] > 0).any():
            axes.set_yscale("log")
            axes.yaxis.set_major_locator(log_ticks(*axes.get_ylim()))
            axes.yaxis.set_minor_formatter(NullFormatter())
        elif from_zero and not (rows[VALUE] < 0).any():
            axes.set_ylim(bottom=0)
        axes.yaxis.set_major_formatter(number_format(selection))
    for axes, _ in panels:
        axes.grid(axis="y")
    height = 72 * figure.get_figheight()
    text = value_label(selection, height - 15, spare=height / 5)
    figure.supylabel(text, fontsize="medium", multialignment="center")


def legend(figure: Figure, handles: Sequence[Any], texts: Sequence[str], **options: Any) -> None:
    handle = (options.get("handlelength", 2) + options.get("handletextpad", 0.8) + 0.8) * FONT
    columns = max(1, int(72 * figure.get_figwidth() // (widest(texts) + handle)))
    lines = math.ceil(len(texts) / columns)
    columns = math.ceil(len(texts) / lines)
    figure.legend(handles, texts, loc="outside upper center", ncols=columns, **options)
    heighten(figure, (lines - 1) * 1.5 * FONT)


def footer(figure: Figure, selection: Selection, name: str, spread: str, tie: str) -> None:
    """Write the x axis's name, and what was done with seeds. `spread` and `tie` name the marks."""
    notes = []
    if selection.seeds:
        interval = spread and f"; {spread}: 95% confidence interval"
        notes.append(f"Mean of {selection.counted}{interval}")
        if selection.ties:
            notes.append(f"{tie}: a tie with the baseline ({selection.tie_rule})")
        notes += [selection.left_out.partition(":")[0]] if selection.left_out else []
    name = label(name, 72 * figure.get_figwidth() - 10)
    figure.supxlabel(name + "\n " * len(notes), fontsize="medium")
    heighten(figure, len(notes) * 1.2 * FONT)
    if notes:
        above = 3 / 72 / figure.get_figheight()
        figure.text(0.5, above, "\n".join(notes), ha="center", va="bottom", size=SMALL_FONT)
