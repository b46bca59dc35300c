# SPDX-License-Identifier: MIT
"""Cycles by cause: a group of bars for each value of --x, with a bar for each value of --by."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pinfold.plot import frame, style
from pinfold.plot.style import NARROW, SMALL_FONT, Look, label
from pinfold.selection import MARGIN, VALUE, Selection
from pinfold.selection.naming import with_unit
from pinfold.spec.counters import PARTS_OF_CAUSES
from pinfold.support.errors import InputError

# In a panel. More would leave no room for their names.
MAX_STACKS = 24

# From the bottom up. Neighbours differ in lightness, since a thin slice shows no hatch, and no two
# parts of like lightness have the same hatch. The parts of the caches' cycles are all blue.
_FILLS = {
    "instruction_cycles": ("#BBBBBB", ""),
    "branch_cycles": ("#808080", "xxxxxx"),
    "rights_cycles": ("#000000", ""),
    "fault_cycles": ("#E69F00", "//////"),
    "invalidation_cycles": ("#A83C00", ""),
    "refill_cycles": ("#F0E442", "....."),
    "l2_cycles": ("#3A8FC7", "||||||"),
    "l3_cycles": ("#D6ECF8", "------"),
    "coherence_cycles": ("#1F78B4", "....."),
    "memory_cycles": ("#A6D6F2", "++++++"),
    "cache_cycles": ("#56A4D9", "\\" * 6),
    "idle_cycles": ("#FFFFFF", ""),
}
_NAMES = {"l2_cycles": "L2", "l3_cycles": "L3"}


def _legend_text(part: str, parts: list[str]) -> str:
    is_rest = part == "cache_cycles" and not set(PARTS_OF_CAUSES[part]).isdisjoint(parts)
    return "other cache" if is_rest else _NAMES.get(part, part.removesuffix("_cycles"))


def stacked(selection: Selection, look: Look) -> Figure:
    if look.log:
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

    parts = [part for part in _FILLS if part in selection.parts]
    figure, panels, room = frame.panels(selection, look, need=count * (SMALL_FONT + 2), inches=1.4)
    for axes, panel in panels:
        rows = panel.set_index([x, by] if by else x).reindex(order)
        top, handles = np.zeros(count), []
        for part in parts:
            colour, hatch = _FILLS[part]
            heights = rows[part].to_numpy()
            fill: dict[str, Any] = {"color": colour, "edgecolor": "black", "linewidth": 0.3}
            handles.append(axes.bar(places, heights, 0.85 * width, top, hatch=hatch, **fill))
            top = top + heights
        if selection.seeds:
            frame.whiskers(axes, places, rows)
        axes.set_xlim(-0.55, len(xs) - 0.45)
        below = frame.x_names(axes, selection, xs, room)
        if by:
            texts = [label(selection.name(by, name), 100) for name in names]
            # The middle bar of a group is at the group's own tick.
            axes.xaxis.remove_overlapping_locs = False
            axes.set_xticks(places, texts * len(xs), minor=True, rotation=90, size=SMALL_FONT)
            depth = style.widest(texts, SMALL_FONT)
            axes.tick_params(axis="x", which="minor", length=0, pad=2)
            axes.tick_params(axis="x", which="major", length=0, pad=depth + 6)
            below += depth
    frame.heighten(figure, below, each_line=True)

    causes = [_legend_text(part, parts) for part in parts]
    frame.legend(figure, handles, causes, handlelength=1.3, handleheight=1, handletextpad=0.3)
    name = selection.x_label
    if by and name in (selection.name(x), with_unit(x)):
        name = f"{label(selection.name(by), 85)}, grouped by {label(name, 85)}"
    frame.footer(figure, selection, name, "whiskers", frame.TIE_SIGN)
    frame.value_axis(figure, panels, selection, look, from_zero=True)
    # A slice of no height would pin the axis to the top of its stack.
    for axes, panel in panels:
        rows = panel if look.own_scales else selection.rows
        highest = (rows[VALUE] + (rows[MARGIN].fillna(0) if selection.seeds else 0)).max()
        axes.set_ylim(top=(1.1 if selection.ties else 1.05) * highest if highest > 0 else 1)
    return figure
