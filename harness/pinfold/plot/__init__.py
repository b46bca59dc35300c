# SPDX-License-Identifier: MIT
"""Draws a selection at the width of a paper's column, in styles that survive grey."""

import io
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from pinfold.plot.heatmap import heatmap
from pinfold.plot.series import bars, lines
from pinfold.plot.stacked import stacked
from pinfold.plot.style import COLUMN_INCHES, MAX_PANELS, SETTINGS
from pinfold.results import file_kinds, outputs
from pinfold.selection import VALUE, Selection, is_numeric, one_of

__all__ = ["COLUMN_INCHES", "FORMATS", "KINDS", "MAX_PANELS", "draw", "render", "save"]

KINDS = {"lines": lines, "bars": bars, "heatmap": heatmap, "stacked": stacked}
# Without a date, the same numbers give the same file.
FORMATS: dict[str, dict[str, None]] = {
    ".pdf": {"CreationDate": None},
    ".svg": {"Date": None},
    ".png": {},
}


def draw(selection: Selection, *, log: bool = False, kind: str | None = None) -> Figure:
    """By default, lines for numbers and bars for names."""
    if kind is None:
        kind = "lines" if is_numeric(selection.rows[selection.x]) else "bars"
    # A logarithmic axis needs a number above 0.
    log = log and bool((selection.rows[VALUE] > 0).any())
    with mpl.rc_context(SETTINGS):
        return KINDS[one_of("kind", kind, KINDS)](selection, log)


def render(
    selection: Selection, suffix: str, *, log: bool = False, kind: str | None = None
) -> bytes:
    image = io.BytesIO()
    with mpl.rc_context(SETTINGS):
        figure = draw(selection, log=log, kind=kind)
        figure.savefig(image, format=suffix[1:], dpi=300, metadata=FORMATS[suffix])
    return image.getvalue()


def save(selection: Selection, file: Path, *, log: bool = False, kind: str | None = None) -> None:
    with outputs.writing(file, outputs.by_suffix(file, file_kinds.FIGURES)) as opened:
        opened.write(render(selection, file.suffix.lower(), log=log, kind=kind))
