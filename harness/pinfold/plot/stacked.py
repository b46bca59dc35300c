# SPDX-License-Identifier: MIT
"""Cycles by cause: a group of bars for each value of --x, with a bar for each value of --by."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pinfold.plot import style
from pinfold.plot.style import ERROR_BARS, NARROW, SMALL_FONT, label
from pinfold.selection import DEVIATION, VALUE, Selection
from pinfold.support.errors import InputError

# In a panel. More would leave no room for their names.
MAX_STACKS = 24

# Neighbours differ in lightness and in hatch, since a thin slice shows no hatch.
_FILLS = {
    "instruction_cycles": ("#BBBBBB", ""),
    "rights_cycles": ("#000000", ""),
    "fault_cycles": ("#E69F00", "/////"),
    "invalidation_cycles": ("#0072B2", ""),
    "refill_cycles": ("#F0E442", "....."),
    "cache_cycles": ("#56B4E9", "\\\\\\\\\\"),
    "idle_cycles": ("#FFFFFF", ""),
}


def stacked(selection: Selection, log: bool) -> Figure:
    if log:
        raise InputError("parts do not add up on a logarithmic axis. Leave out --log")
    if not selection.parts:
        raise InputError("a stacked figure needs a selection with causes=True")
    x, by = selection.x, selection.by
    xs, names = selection.values_of(x), selection.values_of(by) if by else [None]
    if (count := len(xs) * len(names)) > MAX_STACKS:
        raise InputError(f"that is {count:,} stacks in a panel, which holds {MAX_STACKS}. {NARROW}")
    order = pd.MultiIndex.from_product([xs, names]) if by else xs
    width = 0.86 / len(names)
    places = [
        at + width * (index - (len(names) - 1) / 2)
        for at in range(len(xs))
        for index in range(len(names))
    ]

    figure, panels, room = style.panels(selection, need=count * (SMALL_FONT + 2), inches=1.4)
    for axes, panel in panels:
        rows = panel.set_index([x, by] if by else x).reindex(order)
        top, handles = np.zeros(count), []
        for part in selection.parts:
            colour, hatch = _FILLS[part]
            heights = rows[part].to_numpy()
            look: dict[str, Any] = {"color": colour, "edgecolor": "black", "linewidth": 0.3}
            handles.append(axes.bar(places, heights, 0.85 * width, top, hatch=hatch, **look))
            top = top + heights
        if selection.seeds:
            axes.errorbar(places, rows[VALUE], rows[DEVIATION], color="black", **ERROR_BARS)
        axes.set_xlim(-0.55, len(xs) - 0.45)
        below = style.name_ticks(axes, range(len(xs)), xs, room)
        if by:
            texts = [label(name, 100) for name in names]
            # The middle bar of a group is at the group's own tick.
            axes.xaxis.remove_overlapping_locs = False
            axes.set_xticks(places, texts * len(xs), minor=True, rotation=90, size=SMALL_FONT)
            depth = style.widest(texts, SMALL_FONT)
            axes.tick_params(axis="x", which="minor", length=0, pad=2)
            axes.tick_params(axis="x", which="major", length=0, pad=depth + 6)
            below += depth
    style.heighten(figure, below, each_line=True)

    causes = [part.removesuffix("_cycles") for part in selection.parts]
    style.legend(figure, handles, causes, handlelength=1.1, handletextpad=0.3)
    name = f"{label(by, 85)}, grouped by {label(x, 85)}" if by else label(x)
    style.footer(figure, selection, name, "whiskers")
    style.value_axis(figure, selection, log=False, from_zero=True)
    # A slice of no height would pin the axis to the top of its stack.
    highest = selection.rows[VALUE] + (
        selection.rows[DEVIATION].fillna(0) if selection.seeds else 0
    )
    figure.axes[0].set_ylim(top=1.05 * highest.max() or 1)
    return figure
