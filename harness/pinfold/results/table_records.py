# SPDX-License-Identifier: MIT
"""Sets a sweep's table beside its points' records, from which it was made."""

import random
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from pinfold.results.record import Record, read_record
from pinfold.spec.counters import METRICS

# A spreadsheet rounds whole columns, so this many records show it, in a sweep of any size.
SAMPLE = 200

# A point's value on each axis, and its record.
Result = tuple[dict[str, Any], Record]


def read_results(points: Iterable[Path], axes: Sequence[str]) -> Iterator[Result]:
    """Skip a record that is damaged, or that does not say where on these axes it lies."""
    for record in filter(None, map(read_record, points)):
        labels = record.provenance.axes
        if labels is not None and labels.keys() == set(axes):
            yield labels, record


def sample(points: Sequence[Path]) -> list[Path]:
    """The last point is always among them, since a table that was cut short lacks it first."""
    some = random.Random(0).sample(points[:-1], min(len(points[:-1]), SAMPLE))
    return [*some, *points[-1:]]


def _is_rounding(shown: float, count: float) -> bool:
    """Whether `shown` is `count` to fewer digits. Any other change was made on purpose."""
    if pd.isna(shown) or pd.isna(count) or shown == count:
        return False
    digits = str(int(shown))
    zeros = len(digits) - len(digits.rstrip("0"))
    return count >= 100_000 and zeros > 0 and 2 * abs(shown - count) <= 10**zeros


def _keys(table: pd.DataFrame, axes: Sequence[str]) -> list[tuple[object, ...]]:
    """An axis may be numbers in some of the rows and text in all of them, so 2 must equal "2"."""

    def plain(column: "pd.Series[Any]") -> "pd.Series[Any]":
        numbers = pd.to_numeric(column, errors="coerce")
        return numbers.astype(object).where(numbers.notna(), column)

    return list(zip(*(plain(table[axis]) for axis in axes), table.region, strict=True))


def disagreement(table: pd.DataFrame, recorded: pd.DataFrame, axes: Sequence[str]) -> str | None:
    """Say what `table` has lost of the rows in `recorded`, if anything."""
    places = {key: place for place, key in enumerate(_keys(table, axes))}
    found = [places.get(key, -1) for key in _keys(recorded, axes)]
    if -1 in found:
        return "lacks rows of points that have finished"
    for name in METRICS:
        if name in table:
            for shown, count in zip(table[name].iloc[found], recorded[name], strict=True):
                if _is_rounding(shown, count):
                    return f"has {name} rounded from {count:.0f} to {shown:.0f}"
    return None
