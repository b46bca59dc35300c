# SPDX-License-Identifier: MIT
"""A selection's numbers as a table: LaTeX or Markdown to read, and CSV to compute with."""

import csv
import io
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pinfold.results import file_kinds, outputs
from pinfold.results.table import as_text
from pinfold.selection import COUNT, DEVIATION, LEAST, MOST, VALUE, Selection
from pinfold.support import markdown
from pinfold.support.errors import InputError
from pinfold.tables import latex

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


def _decimals(selection: Selection) -> int:
    """The same throughout, so that the points line up."""
    values = selection.rows[VALUE].dropna()
    if selection.normalised:
        return 3
    fractions = selection.seeds and (selection.rows[DEVIATION] > 0).any()
    return 1 if fractions and (values[values > 0] < 1000).any() else 0


def _cell(row: dict[Any, Any], decimals: int, seeds: int) -> tuple[str, str]:
    if math.isnan(row[VALUE]):
        return _GAP, ""
    spread = f" ± {row[DEVIATION]:,.{decimals}f}" if seeds and row[COUNT] > 1 else ""
    fewer = f" ({row[COUNT]})" if seeds and row[COUNT] < seeds else ""
    return f"{row[VALUE]:,.{decimals}f}", spread + fewer


def _grid(selection: Selection) -> _Grid:
    axes, by, seeds = [*selection.panels, selection.x], selection.by, selection.seeds
    names = selection.values_of(by) if by else [None]
    keys = list(selection.rows[axes].drop_duplicates().itertuples(index=False, name=None))
    if len(keys) > MAX_ROWS or len(names) > MAX_COLUMNS:
        raise InputError(
            f"that is {len(keys):,} rows of {len(names):,} numbers, and a table holds {MAX_ROWS:,} "
            f"of {MAX_COLUMNS}. Choose values with --where AXIS=VALUE, or write a .csv file"
        )
    ranks = [{value: rank for rank, value in enumerate(selection.values_of(a))} for a in axes]
    keys.sort(key=lambda key: [rank[value] for rank, value in zip(ranks, key, strict=True)])
    decimals = _decimals(selection)
    cells = {
        (*(row[axis] for axis in axes), by and row[by]): _cell(row, decimals, seeds)
        for row in selection.rows.to_dict("records")
    }
    rows = [(list(key), [cells.get((*key, name), (_GAP, "")) for name in names]) for key in keys]

    notes = []
    if seeds:
        notes.append(f"Mean ± standard deviation of {seeds} seeds.")
        if selection.rows[COUNT].between(1, seeds - 1).any():
            notes.append("(n): only n seeds have a number.")
    if any(number == _GAP for _, line in rows for number, _ in line):
        notes.append(f"{_GAP}: no number.")
    columns = [name if isinstance(name, str) else f"{by} = {name}" for name in names]
    return _Grid(axes, columns if by else [selection.y_label], rows, notes)


def as_markdown(selection: Selection) -> str:
    grid = _grid(selection)
    rows = [[*map(str, labels), *map("".join, cells)] for labels, cells in grid.rows]
    caption = " ".join([f"{selection.y_label}.", *grid.notes])
    return f"{markdown.table([*grid.axes, *grid.columns], rows)}\n{markdown.escape(caption)}\n"


def as_latex(selection: Selection) -> str:
    grid = _grid(selection)
    # With seeds a number and its spread take a column each, so that both line up.
    span, column = (2, "r@{}l") if selection.seeds else (1, "r")
    first, last = len(grid.axes) + 1, len(grid.axes) + span * len(grid.columns)

    def line(*cells: str) -> str:
        return " & ".join(cells) + r" \\"

    def heading(text: str, width: int) -> str:
        escaped = latex.escape(text)
        return rf"\multicolumn{{{width}}}{{c}}{{{escaped}}}" if width > 1 else escaped

    def number(value: str, rest: str) -> str:
        spread = latex.escape(rest).replace(" ", r"\,")
        return f"{value} & {spread}" if selection.seeds else value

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
    axes = [*selection.panels, selection.x, *filter(None, [selection.by])]
    numbers = {VALUE: selection.y_label}
    if selection.seeds:
        numbers |= {DEVIATION: "sd", LEAST: "min", MOST: "max", COUNT: "seeds"}
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(as_text, [*axes, *numbers.values()]))
    for row in selection.rows[[*axes, *numbers]].itertuples(index=False, name=None):
        values = ("" if math.isnan(n) else int(n) if n == int(n) else n for n in row[len(axes) :])
        writer.writerow([*map(as_text, row[: len(axes)]), *values])
    return text.getvalue()


FORMATS = {".tex": as_latex, ".csv": as_csv, ".md": as_markdown}


def save(selection: Selection, file: Path) -> None:
    kind = outputs.by_suffix(file, file_kinds.TABLES)
    outputs.write_text(file, kind, FORMATS[file.suffix.lower()](selection))
