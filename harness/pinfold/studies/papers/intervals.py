# SPDX-License-Identifier: MIT
"""95% intervals for any table of a paper's part, which is computed again for each seed alone."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from pinfold.results.statistics import Interval
from pinfold.spec.axes import SEED

# From a sweep's rows, for one seed or several.
Tabulate = Callable[[pd.DataFrame], pd.DataFrame]


@dataclass(frozen=True)
class Ratio:
    """A summary's cell that is to get an interval."""

    value: float
    # For format(). One with a sign shows by how much the ratio exceeds 1.
    form: str

    def text(self, margin: float = math.nan) -> str:
        if pd.isna(self.value):
            return ""
        mean = format(self.value - self.form.startswith("+"), self.form)
        # What no seed moves has no interval, although rounding may leave it one.
        if not margin > 1e-12:
            return mean
        tie = " (tie)" * (abs(self.value - 1) <= margin)
        return f"{mean} ± {format(margin, self.form.removeprefix('+'))}{tie}"


def shown_as(form: str) -> Callable[[Any], Any]:
    return partial(Ratio, form=form)


overhead = shown_as("+.2%")


def margins(table: Tabulate, rows: pd.DataFrame) -> pd.DataFrame:
    """Return how far each number's interval reaches to either side. It is 0 with one seed."""

    def margin(values: "pd.Series[float]") -> float:
        return Interval.of(values).margin

    seeds = pd.concat([table(some) for _, some in rows.groupby(SEED)]).astype(float)
    cells = seeds.groupby(level=list(range(seeds.index.nlevels)), sort=False)
    return cells.agg(margin).fillna(0)


def with_intervals(summary: Tabulate, rows: pd.DataFrame) -> pd.DataFrame:
    """Return the summary of all seeds, with each Ratio as text."""

    def ratios(some: pd.DataFrame) -> pd.DataFrame:
        return summary(some).map(lambda cell: cell.value if isinstance(cell, Ratio) else math.nan)

    table = summary(rows)
    reach = margins(ratios, rows).reindex(table.index)
    for name in table:
        cells = zip(table[name], reach[name], strict=True)
        table[name] = [c.text(margin) if isinstance(c, Ratio) else c for c, margin in cells]
    return table
