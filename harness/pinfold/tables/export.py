# SPDX-License-Identifier: MIT
"""A selection's numbers as a table: LaTeX or Markdown to read, and CSV to compute with."""

import csv
import io
import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pinfold.results import file_kinds, outputs
from pinfold.results.table import as_text
from pinfold.selection import COUNT, DEVIATION, MARGIN, TIE, VALUE, Selection
from pinfold.selection.numbers import IS_BASELINE, LEAST, MOST
from pinfold.support import markdown
from pinfold.support.errors import InputError
from pinfold.tables import latex
from pinfold.tables.digits import in_full, number_format

# Of a table to read. TeX holds all of one in its memory.
MAX_ROWS = 1000
MAX_COLUMNS = 16
_GAP = "n/a"


@dataclass(frozen=True)
class _Grid:
    """A row for each value of --x in each panel, and a column for each value of --by."""

    axes: list[str]
    columns: list[str]
    # Its labels, and for each column a number and whatever follows it.
    rows: list[tuple[list[Any], list[tuple[str, str]]]]
    notes: list[str]


def _cell(row: dict[Any, Any], digits: str, seeds: int) -> tuple[str, str]:
    if math.isnan(row[VALUE]):
        return _GAP, ""
    margin = f" ± {row[MARGIN]:{digits}}" if seeds and row[COUNT] > 1 else ""
    fewer = f" ({row[COUNT]})" if seeds and row[COUNT] < seeds else ""
    return f"{row[VALUE]:{digits}}", margin + fewer + (" (tie)" if row[TIE] else "")


def _grid(selection: Selection) -> _Grid:
    axes, by, seeds = [*selection.panels, selection.x], selection.by, selection.seeds
    names = selection.values_of(by) if by else [None]
    keys = list(selection.rows[axes].drop_duplicates().itertuples(index=False, name=None))
    if len(keys) > MAX_ROWS or len(names) > MAX_COLUMNS:
        raise InputError(
            f"that is {len(keys):,} rows of {len(names):,} numbers, and a table holds {MAX_ROWS:,} "
            f"of {MAX_COLUMNS}. Choose values with --where AXIS=VALUE, or write a .csv file"
        )
    digits = number_format(selection)
    cells = {
        (*(row[axis] for axis in axes), by and row[by]): _cell(row, digits, seeds)
        for row in selection.rows.to_dict("records")
    }
    rows = [
        (list(map(selection.name, axes, key)), [cells.get((*key, n), (_GAP, "")) for n in names])
        for key in selection.in_order(axes, keys)
    ]

    notes = []
    if seeds:
        notes.append(f"Mean of {seeds} seeds ± its 95% confidence interval.")
        if selection.rows[COUNT].between(1, seeds - 1).any():
            notes.append("(n): only n seeds have a number.")
    if selection.ties:
        notes.append(f"(tie): {selection.tie_rule}.")
    if any(number == _GAP for _, line in rows for number, _ in line):
        notes.append(f"{_GAP}: no number.")
    columns = [selection.heading(by, name) for name in names] if by else [selection.y_label]
    return _Grid([*map(selection.name, selection.panels), selection.x_label], columns, rows, notes)


def as_markdown(selection: Selection) -> str:
    grid = _grid(selection)
    rows = [[*map(str, labels), *map("".join, cells)] for labels, cells in grid.rows]
    caption = " ".join([f"{selection.y_label}.", *grid.notes])
    table = markdown.table([*grid.axes, *grid.columns], rows)
    return f"{table}\n{markdown.escape(caption)}\n{file_kinds.MARKDOWN_MARK}\n"


def as_latex(selection: Selection) -> str:
    grid = _grid(selection)
    # With seeds a number and its margin take a column each, so that both line up.
    span, column = (2, "r@{}l") if selection.seeds else (1, "r")
    first, last = len(grid.axes) + 1, len(grid.axes) + span * len(grid.columns)

    def line(*cells: str) -> str:
        return " & ".join(cells) + r" \\"

    def heading(text: str, width: int) -> str:
        escaped = latex.escape(text)
        return rf"\multicolumn{{{width}}}{{c}}{{{escaped}}}" if width > 1 else escaped

    def number(value: str, rest: str) -> str:
        spread = latex.escape(rest).replace(" ", r"\,")
        return (f"{value} & {spread}" if selection.seeds else value).replace("-", "$-$")

    labels = "".join("l" if isinstance(each, str) else "r" for each in grid.rows[0][0])
    lines = [rf"\begin{{tabular}}{{{labels}{column * len(grid.columns)}}}", r"\toprule"]
    if selection.by:
        lines.append(line(*[""] * len(grid.axes), heading(selection.y_label, last - first + 1)))
        lines.append(rf"\cmidrule(l){{{first}-{last}}}")
    names = (heading(name, span) for name in grid.columns)
    lines += [line(*map(latex.escape, grid.axes), *names), r"\midrule"]
    for index, (key, cells) in enumerate(grid.rows):
        if index and key[:-1] != grid.rows[index - 1][0][:-1]:
            lines.append(r"\addlinespace")
        lines.append(line(*(latex.escape(str(each)) for each in key), *(number(*c) for c in cells)))
    lines += [r"\bottomrule", r"\end{tabular}"]
    if grid.notes:
        # In the same tabular, a long note would stretch the last column.
        notes = [line(rf"\footnotesize {latex.escape(note)}") for note in grid.notes]
        lines = [r"\begin{tabular}{@{}l@{}}", *lines, r"\\ \addlinespace", *notes, r"\end{tabular}"]
    return "\n".join([r"% Needs \usepackage{booktabs}.", *lines]) + "%\n"


def as_csv(selection: Selection) -> str:
    """A row for each number, with all its digits."""
    rows, axes = selection.rows, [*selection.panels, selection.x, *filter(None, [selection.by])]
    if selection.first or selection.geomean:
        keys = list(rows[axes].itertuples(index=False, name=None))
        places = {key: place for place, key in enumerate(keys)}
        rows = rows.iloc[[places[key] for key in selection.in_order(axes, keys)]]
    header = [*axes, selection.quantity]
    numbers = [rows[VALUE]]
    if selection.seeds:
        header += ["sd", "min", "max", "seeds", "low", "high", "tie"]
        numbers += [rows[name] for name in (DEVIATION, LEAST, MOST, COUNT)]
        numbers += [rows[VALUE] - rows[MARGIN], rows[VALUE] + rows[MARGIN]]
    # A program may call its own number "low".
    if header.count(selection.quantity) > 1:
        header[len(axes)] = f"metric.{selection.quantity}"
    columns = [[as_text(selection.name(axis, value)) for value in rows[axis]] for axis in axes]
    columns += [["" if math.isnan(n) else in_full(n) for n in column] for column in numbers]
    if selection.seeds:
        decided = rows[MARGIN].notna() & ~rows[IS_BASELINE] & selection.normalised
        columns.append(list(rows[TIE].map({True: "true", False: "false"}).where(decided, "")))
    text = io.StringIO()
    csv.writer(text).writerows([map(as_text, header), *zip(*columns, strict=True)])
    return text.getvalue()


FORMATS = {".tex": as_latex, ".csv": as_csv, ".md": as_markdown}


def save(selection: Selection, file: Path, metrics: Iterable[str] = ()) -> None:
    """It may replace an earlier table of a counter, of its own metric, or of one of `metrics`."""
    kind = outputs.by_suffix(file, file_kinds.tables([selection.metric, *metrics]))
    outputs.write_text(file, kind, FORMATS[file.suffix.lower()](selection))
