# SPDX-License-Identifier: MIT
"""Draws a selection at the width of a paper's column or page, in styles that survive grey."""

import io
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from pinfold.plot.heatmap import heatmap
from pinfold.plot.series import bars, lines
from pinfold.plot.stacked import stacked
from pinfold.plot.style import COLUMN_INCHES, MAX_PANELS, SETTINGS, Look
from pinfold.results import file_kinds, outputs
from pinfold.selection import VALUE, Selection, one_of
from pinfold.spec.figures import inches
from pinfold.support.errors import InputError

__all__ = ["COLUMN_INCHES", "FORMATS", "KINDS", "MAX_PANELS", "draw", "render", "save"]

KINDS = {"lines": lines, "bars": bars, "heatmap": heatmap, "stacked": stacked}
# Without a date, the same numbers give the same file.
FORMATS: dict[str, dict[str, None]] = {
    ".pdf": {"CreationDate": None},
    ".svg": {"Date": None},
    ".png": {},
}


def draw(
    selection: Selection,
    *,
    log: bool = False,
    kind: str | None = None,
    width: str | float = "column",
    own_scales: bool = False,
) -> Figure:
    """By default, lines for numbers and bars for names. `width` may be "page", or inches."""
    if kind is None:
        kind = "lines" if selection.has_scale(selection.x) else "bars"
    values = selection.rows[VALUE]
    if log and (values < 0).any():
        raise InputError(f"a logarithmic axis has no place for {values.min():g}. Leave out --log")
    # A logarithmic axis needs a number above 0.
    look = Look(log and bool((values > 0).any()), inches(width), own_scales)
    with mpl.rc_context(SETTINGS):
        return KINDS[one_of("kind", kind, KINDS)](selection, look)


def render(selection: Selection, suffix: str, **options: Any) -> bytes:
    """`options` are those of `draw`."""
    image = io.BytesIO()
    with mpl.rc_context(SETTINGS):
        figure = draw(selection, **options)
        figure.savefig(image, format=suffix[1:], dpi=300, metadata=FORMATS[suffix])
    return image.getvalue()


def save(selection: Selection, file: Path, **options: Any) -> None:
    with outputs.writing(file, outputs.by_suffix(file, file_kinds.FIGURES)) as opened:
        opened.write(render(selection, file.suffix.lower(), **options))
