# SPDX-License-Identifier: MIT
"""Lines and bars: a series for each value of --by."""

import math
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pinfold.plot import style
from pinfold.plot.style import ERROR_BARS, NARROW, STYLES, label
from pinfold.selection import DEVIATION, VALUE, Selection, is_numeric
from pinfold.support.errors import InputError

MAX_SERIES = len(STYLES)
MAX_BARS = 2000
# On a longer line, markers are thinned out and error bars merge into a band.
MAX_MARKERS = 20
_MAX_TICKS = 12


def _names(selection: Selection) -> list[Any]:
    names = list(selection.rows[selection.by].unique()) if selection.by else [None]
    if len(names) > MAX_SERIES:
        raise InputError(
            f"that is {len(names):,} series, for {selection.by}, and a figure holds {MAX_SERIES}. "
            f"{NARROW}, or try --kind heatmap"
        )
    return names


def _series(selection: Selection, panel: pd.DataFrame, xs: list[Any]) -> list[pd.DataFrame]:
    by = selection.by
    return [
        (panel[panel[by] == name] if by else panel).set_index(selection.x).reindex(xs)
        for name in _names(selection)
    ]


def _finish(
    figure: Figure, selection: Selection, handles: list[Any], spread: str, log: bool
) -> None:
    if by := selection.by:
        texts = [label(n if isinstance(n, str) else f"{by} = {n}") for n in _names(selection)]
        style.legend(figure, handles, texts)
    style.footer(figure, selection, label(selection.x), spread)
    style.value_axis(figure, selection, log=log, from_zero=not selection.normalised)


def _number_ticks(axes: Axes, xs: list[Any], room: float) -> None:
    """At values that were run, as many as have room; but round ones on a long, linear axis."""
    doubling = len(xs) > 2 and xs[0] > 0 and xs[-1] / xs[0] >= 8
    # Evenly spaced values would only bunch up on a logarithmic axis.
    if doubling and not math.isclose(xs[-1] - xs[-2], xs[1] - xs[0]):
        axes.set_xscale("log", base=2)
        axes.minorticks_off()
    elif len(xs) > _MAX_TICKS:
        axes.locator_params(axis="x", nbins=int(room / 40) + 1, integer=isinstance(xs[0], int))
        return
    places = axes.xaxis.get_transform().transform(xs)
    scale = 0.85 * room / (places[-1] - places[0] or 1)
    digit = style.widest(["0"])
    ticks, edge = [], -math.inf
    for x, place in list(zip(xs, places * scale, strict=True))[:: math.ceil(len(xs) / _MAX_TICKS)]:
        half = len(str(x)) * digit / 2 + 1.5
        if place - half >= edge:
            ticks.append(x)
            edge = place + half
    axes.set_xticks(ticks, [str(x) for x in ticks])


def _marked(values: "pd.Series[float]", stride: int) -> list[bool]:
    """A point between two gaps has no line, so it always gets a marker."""
    alone = values.shift(1).isna() & values.shift(-1).isna()
    return [lone or index % stride == 0 for index, lone in enumerate(alone)]


def lines(selection: Selection, log: bool) -> Figure:
    xs, numeric = selection.values_of(selection.x), is_numeric(selection.rows[selection.x])
    places = xs if numeric else list(range(len(xs)))
    stride = math.ceil(len(xs) / MAX_MARKERS)
    figure, panels, room = style.panels(selection)
    below = 0.0
    for axes, panel in panels:
        if numeric:
            _number_ticks(axes, xs, room)
        else:
            below = style.name_ticks(axes, places, xs, room)
        handles = []
        for rows, (colour, marker, dash, _) in zip(
            _series(selection, panel, xs), STYLES, strict=False
        ):
            mean = rows[VALUE]
            look: dict[str, Any] = {
                "marker": marker,
                "markevery": _marked(mean, stride),
                "fillstyle": "none",
            }
            handles += axes.plot(places, mean, color=colour, linestyle=dash, **look)
            if selection.seeds and stride > 1:
                low, high = mean - rows[DEVIATION], mean + rows[DEVIATION]
                axes.fill_between(places, low, high, color=colour, alpha=0.2, linewidth=0)
            elif selection.seeds:
                axes.errorbar(places, mean, rows[DEVIATION], color=colour, **ERROR_BARS)
    style.heighten(figure, below, each_line=True)
    _finish(figure, selection, handles, "band" if stride > 1 else "whiskers", log)
    return figure


def _mark_one(axes: Axes) -> None:
    """Nobody must take the foot of the bars for 0."""
    low, high = axes.get_ylim()
    clear = [tick for tick in axes.get_yticks() if abs(tick - 1) > (high - low) / 14]
    axes.set_yticks(sorted([1, *(tick for tick in clear if low <= tick <= high)]))


def bars(selection: Selection, log: bool) -> Figure:
    xs, count = selection.values_of(selection.x), len(_names(selection))
    figure, panels, room = style.panels(selection, need=3 * count * len(xs))
    if (total := len(panels) * count * len(xs)) > MAX_BARS:
        raise InputError(
            f"that is {total:,} bars, and a figure holds {MAX_BARS:,}. "
            f"{NARROW}, or try --kind lines"
        )
    # A ratio's bar grows from 1, so that it shows the overhead.
    floor, width = int(selection.normalised), 0.8 / count
    for axes, panel in panels:
        below = style.name_ticks(axes, range(len(xs)), xs, room)
        handles = []
        for index, rows in enumerate(_series(selection, panel, xs)):
            colour, _, _, hatch = STYLES[index]
            places = [at - 0.4 + width * (index + 0.5) for at in range(len(xs))]
            look: dict[str, Any] = {"facecolor": "white", "edgecolor": colour, "linewidth": 0.6}
            handles.append(axes.bar(places, rows[VALUE] - floor, width, floor, hatch=hatch, **look))
            if selection.seeds:
                axes.errorbar(places, rows[VALUE], rows[DEVIATION], color="black", **ERROR_BARS)
        if floor:
            axes.axhline(floor, color="black", linewidth=0.5)
        axes.set_xlim(-0.6, len(xs) - 0.4)
    style.heighten(figure, below, each_line=True)
    _finish(figure, selection, handles, "whiskers", log)
    if floor and not log:
        _mark_one(figure.axes[0])
    return figure
