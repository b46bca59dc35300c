# SPDX-License-Identifier: MIT
"""A heat map: --x across and --by down the side, with one scale for all panels."""

import math
from functools import partial

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter

from pinfold.plot import style
from pinfold.plot.style import FONT, NARROW, SMALL_FONT, label
from pinfold.selection import DEVIATION, VALUE, Selection
from pinfold.support.errors import InputError

MAX_CELLS = 1_000_000
# A larger panel is a bitmap even in a PDF, which would otherwise be slow to open.
_VECTOR_CELLS = 1000
# It gets darker all the way, so it is the same scale in grey.
_COLOURS = colormaps["viridis_r"]
_MAX_HEIGHT = 200


def _short(number: float, digits: int, *, ratio: bool) -> str:
    """Such as 1.90, 12.0 and 836k. A small count that is whole stays so."""
    rounded = float(f"{number:.{digits}g}")
    if not ratio and number < 1000 and number == int(number):
        return str(int(number))
    thousands = min(int(math.log10(max(rounded, 1))) // 3, 4)
    scaled = rounded / 1000**thousands
    places = max(0, digits - len(str(int(scaled))))
    return f"{scaled:.{places}f}{' kMGT'[thousands]}".strip()


def _texts(selection: Selection, width: float, height: float) -> "pd.Series[str] | None":
    """For each row, as much as fits in a cell: the mean and its spread, the mean, or nothing."""
    if min(width, height) < SMALL_FONT + 1:
        return None
    rows, ratio = selection.rows.dropna(subset=VALUE), selection.normalised
    # Two digits of a ratio would hide an overhead of 4%.
    for digits in (3,) if ratio else (3, 2):
        texts = rows[VALUE].map(partial(_short, digits=digits, ratio=ratio))
        choices = [texts]
        if selection.seeds and height > 2.4 * SMALL_FONT:
            spread = rows[DEVIATION].dropna().map(partial(_short, digits=digits, ratio=ratio))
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


def heatmap(selection: Selection, log: bool) -> Figure:
    x, by, values = selection.x, selection.by, selection.rows[VALUE]
    if not by:
        raise InputError(
            f"a heat map needs two axes, and only {x} varies. Name the other with --by"
        )
    xs, ys = selection.values_of(x), selection.values_of(by)
    cell_height = min(
        3 * SMALL_FONT if selection.seeds else 2.2 * SMALL_FONT, _MAX_HEIGHT / len(ys)
    )
    step = math.ceil(1.3 * FONT / cell_height)
    names = [label(y, 70) for y in ys[::step]]
    margin = style.widest(names)
    # Panels go side by side only if their cells still have room for numbers.
    need = 4.5 * SMALL_FONT * len(xs) + margin
    figure, panels, room = style.panels(selection, need, (cell_height * len(ys) + 30) / 72)
    if (count := len(panels) * len(xs) * len(ys)) > MAX_CELLS:
        raise InputError(f"that is {count:,} cells, and a figure holds {MAX_CELLS:,}. {NARROW}")
    room *= (style.ROOM + 8 - margin) / style.ROOM
    texts = _texts(selection, room / len(xs) - 1.5, cell_height)

    low, high = (values[values > 0] if log else values).min(), values.max()
    scale = (LogNorm if log else Normalize)(low, high if high > low else low + 1)
    for axes, panel in panels:
        places = {
            "column": pd.Index(xs).get_indexer(panel[x]),
            "line": pd.Index(ys).get_indexer(panel[by]),
        }
        # A logarithmic scale has no place for 0, which must not look like a gap.
        cells = pd.DataFrame({**places, VALUE: panel[VALUE].clip(lower=low)}).dropna()
        grid = np.full((len(ys), len(xs)), np.nan)
        grid[cells["line"], cells["column"]] = cells[VALUE]
        edges = (np.arange(len(each) + 1) - 0.5 for each in (xs, ys))
        mesh = axes.pcolormesh(*edges, grid, cmap=_COLOURS, norm=scale)
        mesh.set_rasterized(grid.size > _VECTOR_CELLS)
        # It shows through where there is no number.
        axes.patch.set(hatch="xxxx", hatchcolor="0.6")
        if texts is not None:
            _write(axes, cells, texts, scale)
        below = style.name_ticks(axes, range(len(xs)), xs, room)
        axes.set_yticks(range(0, len(ys), step), names)
        # Names read downwards, as in a table.
        axes.yaxis.set_inverted(isinstance(ys[0], str))
        axes.tick_params(length=0 if texts is not None else 2)
        axes.spines[:].set_visible(False)
    style.heighten(figure, below, each_line=True)

    bar = figure.colorbar(
        mesh,
        ax=figure.axes,
        location="top",
        aspect=30,
        pad=5 / 72 / figure.get_figheight(),
        fraction=0.3,
    )
    bar.set_label(style.value_label(selection, style.ROOM - margin))
    bar.outline.set_linewidth(0.4)
    if bar.solids:
        bar.solids.set(rasterized=False, edgecolor="face")
    wide = log and high >= 5 * low
    bar.locator = style.log_ticks(low, high) if wide else MaxNLocator(5, steps=[1, 2, 5, 10])
    bar.formatter = style.number_format(selection)
    bar.ax.xaxis.set_minor_formatter(NullFormatter())
    figure.supylabel(label(by), fontsize="medium")
    spread = texts is not None and texts.str.contains("±").any()
    style.footer(figure, selection, label(x), "second line" if spread else "")
    return figure
