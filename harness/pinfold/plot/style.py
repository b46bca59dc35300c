# SPDX-License-Identifier: MIT
"""What all kinds of figure share: sizes, styles that survive grey, and text that fits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.textpath import text_to_path

from pinfold.spec.figures import WIDTHS
from pinfold.support.console import printable

COLUMN_INCHES = WIDTHS["column"]
MAX_PANELS = 12
# These are in points.
FONT = 7.5
SMALL_FONT = 6.0
# What a y axis takes of the width, with its label.
_AXIS_ROOM = 40.0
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


@dataclass(frozen=True)
class Look:
    log: bool
    inches: float
    # Whether each panel has a scale of its own.
    own_scales: bool

    @property
    def room(self) -> float:
        """The points of width that the panels of a line share."""
        return round(72 * self.inches) - _AXIS_ROOM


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
    longest = sorted({line or " " for text in texts for line in text.split("\n")}, key=len)[-8:]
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
