# SPDX-License-Identifier: MIT
"""Reads the text of a results.csv, which a spreadsheet may have saved again.

Other separators, quotes, line ends and ways to write a whole number lose nothing. Where digits or
fields were lost, this raises DamagedError and never guesses.
"""

import csv
import io
import re
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import pandas as pd

from pinfold.results.record import Verdict
from pinfold.spec.counters import CAUSES, METRICS, REMARKS, SECONDS

_DELIMITERS = ",;\t|"
_FIXED = ("verdict", *REMARKS, "region")
_KNOWN = {name: name for name in (*_FIXED, *METRICS)}
# Titles may stand above the header.
_HEADER_WITHIN_LINES = 20
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.'\u2019\s])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]0+)?")
_WHOLE = re.compile(r"(\d+)(?:[.,]0+)?")
_SCIENTIFIC = re.compile(r"\d(?:[.,]\d+)?[Ee]\+?\d{1,2}")
# This is 835 to three places, or 835 thousand.
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}([.,])000")
_LARGEST = 2**63 - 1


class DamagedError(Exception):
    """The message names the place and the cause."""


def _names(line: str, delimiter: str) -> list[str]:
    typed = map(str.strip, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
    return [_KNOWN.get(re.sub("[ -]", "_", name.lower()), name.removeprefix("'")) for name in typed]


def _header(lines: Sequence[str]) -> tuple[int, str]:
    """Return the index of the header's line, and the delimiter."""
    for index, line in enumerate(lines):
        for delimiter in _DELIMITERS:
            if {"verdict", "region"} <= set(_names(line, delimiter)):
                return index, delimiter
    raise DamagedError("line 1 must name verdict and region among comma-separated columns")


def _cells(text: str) -> tuple[pd.DataFrame, str]:
    """Return the cells as text, indexed by the number of their line, and the delimiter."""
    file = io.StringIO(text, newline="")
    skipped, delimiter = _header([file.readline() for _ in range(_HEADER_WITHIN_LINES)])
    file.seek(0)
    *_, header = (file.readline() for _ in range(skipped + 1))
    # An axis's value may begin with a space, which is padding only if the header has it too.
    padded = bool(re.search(rf'(?i){re.escape(delimiter)} +"?region', header))
    names = _names(header, delimiter)
    while not names[-1]:
        names.pop()
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise DamagedError(f"line {skipped + 1} has two columns called {twice[0]}")

    rows, width, labels = {}, len(names), names.index("region") + 1
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=padded)
    for row in reader:
        line = skipped + 1 + reader.line_num
        if len(row) == width and any(row):
            rows[line] = row
        elif any(map(str.strip, row[width:])):
            raise DamagedError(f"line {line} has more fields than the header")
        elif any(map(str.strip, row)):
            # Some programs leave out the empty counters of a point that has none.
            if len(row) < width and (len(row) != labels or text[-1] not in "\r\n"):
                raise DamagedError(f"line {line} is cut short, after {len(row)} of {width} fields")
            rows[line] = [*row, *[""] * width][:width]
    cells = pd.DataFrame(list(rows.values()), list(rows), names, dtype=object)
    cells = cells.drop(columns="", errors="ignore")
    return (cells.map(str.strip) if padded else cells), delimiter


def _count(text: str, thousands: set[str]) -> int | None:
    """`thousands` holds the marks with which the table groups digits. Raises ValueError."""
    if not text:
        return None
    if (unclear := _AMBIGUOUS.fullmatch(text)) and unclear[1] not in thousands:
        raise ValueError("which may or may not be in thousands")
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    elif _SCIENTIFIC.fullmatch(text):
        number = Decimal(text.replace(",", "."))
        if number and int(number.as_tuple().exponent) > 0:
            raise ValueError("which a spreadsheet has rounded")
        text = f"{number:f}"
    if not (whole := _WHOLE.fullmatch(text)) or len(text) > 99 or int(whole[1]) > _LARGEST:
        raise ValueError("which is not a count")
    return int(whole[1])


def _plain_counts(column: "pd.Series[str]") -> "pd.Series[float] | None":
    """This is the quick way, for a column as pinfold wrote it. An empty cell becomes NaN."""
    texts = column.to_numpy()
    if not re.fullmatch("[0-9]*", "".join(texts)) or max(map(len, texts), default=0) > 18:
        return None
    empty = texts == ""
    return pd.Series(np.where(empty, "0", texts).astype(np.int64), column.index).mask(empty)


def _counters(cells: pd.DataFrame) -> dict[str, "pd.Series[float]"]:
    plain = {name: _plain_counts(cells[name]) for name in cells.columns if name in METRICS}
    counters = {name: column for name, column in plain.items() if column is not None}
    others = {name: cells[name].str.strip() for name in plain if name not in counters}
    thousands = {
        grouped[1]
        for column in others.values()
        for text in column
        if (grouped := _GROUPED.fullmatch(text)) and not _AMBIGUOUS.fullmatch(text)
    }
    for name, column in others.items():
        counts = []
        for line, text in column.items():
            try:
                counts.append(_count(text, thousands))
            except ValueError as error:
                raise DamagedError(f"line {line}: {name} is {text[:40]!r}, {error}") from None
        counters[name] = pd.to_numeric(pd.Series(counts, column.index, dtype=object))
    return counters


def _labels(column: "pd.Series[str]") -> "pd.Series[str]":
    """Remove the apostrophe that keeps a spreadsheet from running a label as a formula."""
    return column.map({text: text.removeprefix("'") for text in column.unique()}).astype(str)


def _axis(column: "pd.Series[str]", delimiter: str) -> "pd.Series[str] | pd.Series[float]":
    values = pd.Series(column.unique(), dtype=str)
    numbers = _numbers(values, delimiter)
    if numbers.notna().all() and numbers.is_unique:
        return column.map(dict(zip(values, numbers, strict=True)))
    return column


def _numbers(column: "pd.Series[str]", delimiter: str) -> "pd.Series[float]":
    """Where commas are decimal points, a spreadsheet separates fields with something else."""
    texts = column if delimiter == "," else column.str.replace(",", ".")
    return pd.to_numeric(texts.where(texts.str.len() < 99), errors="coerce")


def _check_sums(table: pd.DataFrame) -> None:
    """A rounded count that was saved again has plain digits, but the causes no longer add up."""
    parts = [name for name in CAUSES if name != "idle_cycles"]
    counts = table.reindex(columns=["busy_cycles", *parts]).dropna().astype(np.int64)
    error = (counts.busy_cycles - counts[parts].sum(axis=1)).abs()
    counts = counts[(error > 0) & (error < counts.busy_cycles / 50)]
    # Each count that ends in zeros may be out by half of the last place that it kept.
    places = np.zeros(counts.shape)
    for zeros in range(2, 16):
        places[(counts.to_numpy() % 10**zeros == 0) & (counts.to_numpy() >= 100_000)] = 10**zeros
    if len(rounded := counts.index[error[counts.index] <= places.sum(axis=1) / 2]):
        raise DamagedError(
            f"line {rounded[0]}: the causes do not add up to busy_cycles, so a spreadsheet has "
            "rounded them"
        )


def _check_last_count(table: pd.DataFrame) -> None:
    """The last line has no end. Its last count is whole if it completes the cores' cycles."""
    last = table.reindex(columns=["cycles", "busy_cycles", "idle_cycles"]).iloc[-1]
    if last.idle_cycles == 0 or last[:2].isna().any() or not last.cycles:
        return
    if (last.busy_cycles + last.idle_cycles) % last.cycles != 0:
        raise DamagedError(
            f"line {table.index[-1]} has no line end, and seems to be cut short in idle_cycles"
        )


def parse(text: str, known_axes: Sequence[str] = ()) -> pd.DataFrame:
    """Return the axes, then verdict and region, then the counters, in whatever order they were."""
    if text.endswith("\0") or "\0" * 64 in text:
        raise DamagedError("is not UTF-8 text, or a crash has left zeros in it")
    try:
        cells, delimiter = _cells(text)
    except csv.Error:
        raise DamagedError("has an unclosed quote, or a field that is far too long") from None
    names = list(cells.columns)
    cells["verdict"] = cells.verdict.str.strip().str.lower()
    if len(strange := cells.verdict[~cells.verdict.isin(list(Verdict))]):
        raise DamagedError(f"line {strange.index[0]}: {strange.iloc[0][:40]!r} is not a verdict")

    free = [name for name in names if name not in METRICS and name not in _FIXED]
    axes = [n for n in free if n in known_axes or names.index(n) < names.index("verdict")]
    # Without a manifest, only this shows that an axis was moved among the counters.
    # It has fewer values than the program's numbers, which are there too.
    others = [name for name in free if name not in axes and name != SECONDS]
    for other in sorted(others, key=lambda name: cells[name].nunique()):
        if cells.duplicated([*axes, "region"]).any() and cells[other].nunique() > 1:
            axes = [name for name in free if name in axes or name == other]
    labels = [*axes, *(name for name in _FIXED if name in names)]
    table = pd.DataFrame({name: _labels(cells[name]) for name in labels})
    for axis in axes:
        table[axis] = _axis(table[axis], delimiter)
    counters = _counters(cells)
    for name in (name for name in names if name not in labels):
        # A column that the user added counts if it holds numbers, and is otherwise a note.
        column = counters[name] if name in counters else _numbers(cells[name], delimiter)
        if name in counters or column.notna().any():
            table[name] = column

    _check_sums(table)
    if len(table) and names[-1] == "idle_cycles" and text[-1] not in "\r\n":
        _check_last_count(table)
    return table.reset_index(drop=True)
