# SPDX-License-Identifier: MIT
"""The numbers that a figure or a table shows, with their names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from pinfold.selection.axes import is_numeric
from pinfold.selection.naming import Names
from pinfold.selection.numbers import COUNT, GEOMEAN, TIE


@dataclass(frozen=True)
class Selection:
    # The axes, TIE, and VALUE, which is NaN where a point has no number.
    rows: pd.DataFrame
    x: str
    by: str | None
    # Whatever else varies. Each combination gets a panel: only seeds are ever averaged.
    panels: list[str]
    # The column of results, and what VALUE is in pinfold's own words.
    metric: str
    quantity: str
    x_label: str
    y_label: str
    # The VALUE of a point that equals its baseline. None if there is no baseline.
    parity: int | None
    percent: bool
    # If not 0, VALUE is a mean over up to this many, beside MARGIN, DEVIATION, LEAST, MOST, COUNT.
    seeds: int = 0
    # Columns that add up to VALUE.
    parts: Sequence[str] = ()
    # Says how many points have no number, if any.
    left_out: str = ""
    geomean: bool = False
    names: Names = field(default_factory=dict)
    # By axis, the values that come before the rest.
    first: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    @property
    def normalised(self) -> bool:
        return self.parity is not None

    def values_of(self, axis: str) -> list[Any]:
        """Return the values that were put first, then numbers by size or names as they were run."""
        last = [GEOMEAN] if self.geomean and axis == self.x else []
        values = [each for each in self.rows[axis].unique().tolist() if each not in last]
        if is_numeric(pd.Series(values)):
            values.sort()
        first = [each for each in self.first.get(axis, ()) if each in values]
        return list(dict.fromkeys([*first, *values, *last]))

    def in_order(self, axes: Sequence[str], keys: Sequence[Sequence[Any]]) -> list[Any]:
        """Sort combinations of these axes' values."""
        ranks = [{value: rank for rank, value in enumerate(self.values_of(a))} for a in axes]
        return sorted(keys, key=lambda key: [r[v] for r, v in zip(ranks, key, strict=True)])

    def has_scale(self, axis: str) -> bool:
        """Return whether the values are numbers that still have their own names and order."""
        renamed = any(each == axis and value not in (None, GEOMEAN) for each, value in self.names)
        return is_numeric(self.rows[axis]) and not renamed and axis not in self.first

    def name(self, axis: str, value: Any = None) -> Any:
        """Return what to print for a value, or without one for the axis."""
        return self.names.get((axis, value), axis if value is None else value)

    def heading(self, axis: str, value: Any) -> str:
        """Return the name of a series. A bare number would say too little."""
        name = self.name(axis, value)
        return name if isinstance(name, str) else f"{self.name(axis)} = {name}"

    @property
    def counted(self) -> str:
        """Such as "5 seeds", or "3 to 5 seeds"."""
        counts = self.rows[COUNT][self.rows[COUNT] > 0]
        fewest, most = counts.min(), counts.max()
        return f"{f'{fewest} to ' if fewest < most else ''}{most} seed{'s' if most > 1 else ''}"

    @property
    def ties(self) -> int:
        return int(self.rows[TIE].sum())

    @property
    def tie_rule(self) -> str:
        return f"the interval holds {self.parity}{'%' if self.percent else ''}"
