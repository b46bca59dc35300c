# SPDX-License-Identifier: MIT
"""Lines and bars: a series for each value of --by."""

import math
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pinfold.plot import frame, style
from pinfold.plot.style import ERROR_BARS, NARROW, STYLES, Look, label
from pinfold.selection import MARGIN, TIE, VALUE, Selection
from pinfold.support.errors import InputError

MAX_SERIES = len(STYLES)
MAX_BARS = 2000
# On a longer line, markers are thinned out and error bars merge into a band.
MAX_MARKERS = 20
_MAX_TICKS = 12
_TIE_DISC: dict[str, Any] = {"color": "0.8", "markersize": 8, "markeredgewidth": 0, "zorder": 0.9}


def _names(selection: Selection) -> list[Any]:
    names = selection.values_of(selection.by) if selection.by else [None]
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


def _legend(figure: Figure, selection: Selection, handles: list[Any]) -> None:
    if by := selection.by:
        frame.legend(figure, handles, [label(selection.heading(by, n)) for n in _names(selection)])


def _mark_parity(axes: Axes, selection: Selection, look: Look) -> None:
    """Draw the baseline's level, unless it is 0 on a logarithmic axis."""
    if selection.parity is not None and (selection.parity or not look.log):
        axes.axhline(selection.parity, color="black", linewidth=0.5, zorder=1)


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


def lines(selection: Selection, look: Look) -> Figure:
    xs, numeric = selection.values_of(selection.x), selection.has_scale(selection.x)
    stops, places = list(xs), list(xs if numeric else range(len(xs)))
    if selection.geomean:
        # A gap keeps the line from running on to the mean.
        stops.insert(-1, None)
        places.insert(-1, len(xs) - 1.5)
    stride = math.ceil(len(xs) / MAX_MARKERS)
    figure, panels, room = frame.panels(selection, look)
    below = 0.0
    for axes, panel in panels:
        if numeric:
            _number_ticks(axes, xs, room)
        else:
            below = frame.x_names(axes, selection, xs, room)
        handles = []
        for rows, (colour, marker, dash, _) in zip(
            _series(selection, panel, stops), STYLES, strict=False
        ):
            mean, marked = rows[VALUE], _marked(rows[VALUE], stride)
            marks: dict[str, Any] = {"color": colour, "marker": marker, "markevery": marked}
            handles += axes.plot(places, mean, linestyle=dash, fillstyle="none", **marks)
            if (ties := rows[TIE].eq(True)).any():
                axes.plot(places, mean.where(ties), "o", markevery=marked, **_TIE_DISC)
            if selection.seeds and stride > 1:
                low, high = mean - rows[MARGIN], mean + rows[MARGIN]
                axes.fill_between(places, low, high, color=colour, alpha=0.2, linewidth=0)
            if selection.seeds and (stride == 1 or selection.geomean):
                # A band has no width at the geometric mean.
                some = slice(0 if stride == 1 else -1, None)
                ends = places[some], mean.iloc[some], rows[MARGIN].iloc[some]
                axes.errorbar(*ends, color=colour, **ERROR_BARS)
        _mark_parity(axes, selection, look)
    frame.heighten(figure, below, each_line=True)
    _legend(figure, selection, handles)
    spread = "band" if stride > 1 else "whiskers"
    frame.footer(figure, selection, selection.x_label, spread, "Grey disc")
    frame.value_axis(figure, panels, selection, look, from_zero=not selection.normalised)
    return figure


def _mark_one(axes: Axes) -> None:
    """Nobody must take the foot of the bars for 0."""
    low, high = axes.get_ylim()
    clear = [tick for tick in axes.get_yticks() if abs(tick - 1) > (high - low) / 14]
    axes.set_yticks(sorted([1, *(tick for tick in clear if low <= tick <= high)]))


def bars(selection: Selection, look: Look) -> Figure:
    xs, count = selection.values_of(selection.x), len(_names(selection))
    figure, panels, room = frame.panels(selection, look, need=3 * count * len(xs))
    if (total := len(panels) * count * len(xs)) > MAX_BARS:
        raise InputError(
            f"that is {total:,} bars, and a figure holds {MAX_BARS:,}. "
            f"{NARROW}, or try --kind lines"
        )
    # A ratio's bar grows from 1, so that it shows the overhead.
    floor, width = selection.parity or 0, 0.8 / count
    for axes, panel in panels:
        below = frame.x_names(axes, selection, xs, room)
        handles = []
        for index, rows in enumerate(_series(selection, panel, xs)):
            colour, _, _, hatch = STYLES[index]
            places = [at - 0.4 + width * (index + 0.5) for at in range(len(xs))]
            fill: dict[str, Any] = {"facecolor": "white", "edgecolor": colour, "linewidth": 0.6}
            handles.append(axes.bar(places, rows[VALUE] - floor, width, floor, hatch=hatch, **fill))
            if selection.seeds:
                frame.whiskers(axes, places, rows)
        _mark_parity(axes, selection, look)
        axes.set_xlim(-0.6, len(xs) - 0.4)
        # This leaves room for the sign of a tie.
        axes.set_ymargin(0.1 if selection.ties else 0.05)
    frame.heighten(figure, below, each_line=True)
    _legend(figure, selection, handles)
    frame.footer(figure, selection, selection.x_label, "whiskers", frame.TIE_SIGN)
    frame.value_axis(figure, panels, selection, look, from_zero=not selection.normalised)
    if floor and not look.log:
        for axes, _ in panels if look.own_scales else panels[:1]:
            _mark_one(axes)
    return figure
