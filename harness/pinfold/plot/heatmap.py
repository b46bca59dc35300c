# SPDX-License-Identifier: MIT
"""A heat map: --x across and --by down the side."""

import math
from functools import partial

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter

from pinfold.plot import frame, style
from pinfold.plot.style import FONT, NARROW, SMALL_FONT, Look, label
from pinfold.selection import MARGIN, TIE, VALUE, Selection
from pinfold.support.errors import InputError

MAX_CELLS = 1_000_000
# A larger panel is a bitmap even in a PDF, which would otherwise be slow to open.
_VECTOR_CELLS = 1000
# It gets darker all the way, so it is the same scale in grey.
_COLOURS = colormaps["viridis_r"]
_MAX_HEIGHT = 200


def _short(number: float, digits: int, *, ratio: bool) -> str:
    """Such as 1.90, 12.0 and 836k. A small count that is whole stays so."""
    if number < 0:
        return "\N{MINUS SIGN}" + _short(-number, digits, ratio=ratio)
    if (number < 1 and not ratio) or number >= 1e15:
        return f"{number:.{digits}g}"
    rounded = float(f"{number:.{digits}g}")
    if not ratio and number < 1000 and number == int(number):
        return str(int(number))
    thousands = min(int(math.log10(max(rounded, 1))) // 3, 4)
    scaled = rounded / 1000**thousands
    places = max(0, digits - len(str(int(scaled))))
    return f"{scaled:.{places}f}{' kMGT'[thousands]}".strip()


def _texts(selection: Selection, width: float, height: float) -> "pd.Series[str] | None":
    """For each row, as much as fits in a cell: the mean and its margin, the mean, or nothing."""
    if min(width, height) < SMALL_FONT + 1:
        return None
    rows, ratio = selection.rows.dropna(subset=VALUE), selection.normalised
    # Two digits of a ratio would hide an overhead of 4%.
    for digits in (3,) if ratio else (3, 2):
        texts = rows[VALUE].map(partial(_short, digits=digits, ratio=ratio))
        choices = [texts]
        if selection.seeds and height > 2.4 * SMALL_FONT:
            spread = rows[MARGIN].dropna().map(partial(_short, digits=digits, ratio=ratio))
            choices.insert(0, (texts + "\n±" + spread.astype(str)).fillna(texts))
        for choice in choices:
            if style.widest(list(choice), SMALL_FONT) < width:
                return choice
    return None


def _write(axes: Axes, cells: pd.DataFrame, texts: "pd.Series[str]", scale: Normalize) -> None:
    for index, column, line, value in cells.itertuples():
        ink = "white" if scale(value) > 0.55 else "black"
        middle = "center" if "\n" in texts[index] else "center_baseline"
        text = axes.text(column, line, texts[index], ha="center", va=middle, color=ink)
        text.set(size=SMALL_FONT, in_layout=False)


def _scale(values: "pd.Series[float]", log: bool) -> Normalize:
    log = log and bool((values > 0).any())
    known = values[values > 0] if log else values.dropna()
    low, high = (known.min(), known.max()) if len(known) else (0, 1)
    return (LogNorm if log else Normalize)(low, high if high > low else low + (abs(low) or 1))


def _colour_bar(
    figure: Figure, over: list[Axes], mesh: QuadMesh, selection: Selection, room: float
) -> None:
    pad = 5 / 72 / figure.get_figheight()
    bar = figure.colorbar(mesh, ax=over, location="top", aspect=room / 6, pad=pad, fraction=0.3)
    bar.set_label(frame.value_label(selection, room))
    bar.outline.set_linewidth(0.4)
    if bar.solids:
        bar.solids.set(rasterized=False, edgecolor="face")
    low, high = mesh.get_clim()
    wide = isinstance(mesh.norm, LogNorm) and high >= 5 * low
    bar.locator = frame.log_ticks(low, high) if wide else MaxNLocator(5, steps=[1, 2, 5, 10])
    bar.formatter = frame.number_format(selection)
    bar.ax.xaxis.set_minor_formatter(NullFormatter())


def _dot(axes: Axes, cells: pd.DataFrame, size: float) -> None:
    """Mark these cells in a corner, so that it shows on any colour."""
    (dots,) = axes.plot(cells["column"] + 0.38, cells["line"] + 0.3, "o", markersize=size)
    dots.set(mfc="white", mec="black", mew=size / 6, rasterized=len(cells) > _VECTOR_CELLS)


def heatmap(selection: Selection, look: Look) -> Figure:
    x, by = selection.x, selection.by
    if not by:
        raise InputError(
            f"a heat map needs two axes, and only {x} varies. Name the other with --by"
        )
    xs, ys = selection.values_of(x), selection.values_of(by)
    cell_height = min(
        3 * SMALL_FONT if selection.seeds else 2.2 * SMALL_FONT, _MAX_HEIGHT / len(ys)
    )
    step = math.ceil(1.3 * FONT / cell_height)
    names = [label(selection.name(by, y), 70) for y in ys[::step]]
    margin = style.widest(names)
    # Panels go side by side only if their cells still have room for numbers.
    need = 4.5 * SMALL_FONT * len(xs) + margin
    if look.own_scales:
        # Each has the label of its scale above it.
        need = max(need, 150)
    height = cell_height * len(ys) + (65 if look.own_scales else 30)
    figure, panels, room = frame.panels(selection, look, need, height / 72)
    if (count := len(panels) * len(xs) * len(ys)) > MAX_CELLS:
        raise InputError(f"that is {count:,} cells, and a figure holds {MAX_CELLS:,}. {NARROW}")
    room *= (look.room + 8 - margin) / look.room
    texts = _texts(selection, room / len(xs) - 1.5, cell_height)

    shared = _scale(selection.rows[VALUE], look.log)
    for axes, panel in panels:
        scale = _scale(panel[VALUE], look.log) if look.own_scales else shared
        places = {
            "column": pd.Index(xs).get_indexer(panel[x]),
            "line": pd.Index(ys).get_indexer(panel[by]),
        }
        # A logarithmic scale has no place for 0, which must not look like a gap.
        cells = pd.DataFrame({**places, VALUE: panel[VALUE].clip(lower=scale.vmin)}).dropna()
        grid = np.full((len(ys), len(xs)), np.nan)
        grid[cells["line"], cells["column"]] = cells[VALUE]
        edges = (np.arange(len(each) + 1) - 0.5 for each in (xs, ys))
        mesh = axes.pcolormesh(*edges, grid, cmap=_COLOURS, norm=scale)
        mesh.set_rasterized(grid.size > _VECTOR_CELLS)
        # It shows through where there is no number.
        axes.patch.set(hatch="xxxx", hatchcolor="0.6")
        if texts is not None:
            _write(axes, cells, texts, scale)
        if panel[TIE].any():
            _dot(
                axes, cells[panel[TIE][cells.index]], min(2.5, room / len(xs) / 3, cell_height / 3)
            )
        if look.own_scales:
            _colour_bar(figure, [axes], mesh, selection, room)
        axes.set(xlim=(-0.5, len(xs) - 0.5), ylim=(-0.5, len(ys) - 0.5))
        below = frame.x_names(axes, selection, xs, room)
        axes.set_yticks(range(0, len(ys), step), names)
        # Names read downwards, as in a table.
        axes.yaxis.set_inverted(isinstance(ys[0], str))
        axes.tick_params(length=0 if texts is not None else 2)
        axes.spines[:].set_visible(False)
    frame.heighten(figure, below, each_line=True)

    if not look.own_scales:
        _colour_bar(figure, figure.axes, mesh, selection, look.room - margin)
    figure.supylabel(label(selection.name(by)), fontsize="medium")
    spread = texts is not None and texts.str.contains("±").any()
    frame.footer(figure, selection, selection.x_label, "second line" if spread else "", "Dot")
    return figure
