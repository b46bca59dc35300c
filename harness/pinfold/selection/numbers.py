# SPDX-License-Identifier: MIT
"""The arithmetic of a selection: causes, ratios, geometric means and intervals over seeds."""

import numpy as np
import pandas as pd

from pinfold.results.record import Verdict
from pinfold.results.statistics import t_quantile
from pinfold.results.table import axes_of
from pinfold.spec.counters import CAUSES, PARTS_OF_CAUSES
from pinfold.support.errors import InputError

# Columns. No axis has a space in its name.
VALUE = "the value"
DEVIATION = "standard deviation"
# The 95% interval reaches this far to each side of VALUE.
MARGIN = "the margin"
LEAST = "least value"
MOST = "greatest value"
COUNT = "seeds counted"
IS_BASELINE = "is the baseline"
TIE = "is a tie"

# A further value of the x axis.
GEOMEAN = "geomean"
NO_SPLIT = "only the qemu back end splits cycles by cause; gem5 and stock-qemu do not"
_SPLITS = {"cycles": CAUSES, "busy_cycles": [each for each in CAUSES if each != "idle_cycles"]}


def by_cause(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Return columns that add up to the cycles of all cores.

    If every point has the finer causes, those that occur are taken out of their coarse cause.
    """
    if metric not in _SPLITS:
        raise InputError(f"{metric} has no split by cause. Choose from: {', '.join(_SPLITS)}")
    coarse = table.reindex(columns=_SPLITS[metric])
    columns = {}
    for cause in _SPLITS[metric]:
        finer = table.reindex(columns=PARTS_OF_CAUSES.get(cause, []))
        columns[cause] = coarse[cause] - finer.sum(axis=1, skipna=False)
        if not (columns[cause] >= 0)[coarse[cause].notna()].all():
            return coarse
        columns |= {part: finer[part] for part in finer.columns if finer[part].any()}
    return pd.DataFrame(columns)


def measured(table: pd.DataFrame, metric: str, split: pd.DataFrame | None) -> pd.DataFrame:
    """Return the labels, VALUE and its parts. Only a point that passed has numbers."""
    passed = table["verdict"] == Verdict.PASS
    value = table[metric] if split is None else split.sum(axis=1, skipna=False)
    value = value.where(passed & (value.abs() < np.inf))
    if value.isna().all():
        if split is not None and passed.any():
            raise InputError(f"these results have no cycles by cause: {NO_SPLIT}")
        raise InputError(f"there is nothing to plot: no point passed with a number for {metric}")
    rows = table[[*axes_of(table), "verdict", "region"]].assign(**{VALUE: value})
    if split is not None:
        rows = rows.assign(**{part: split[part].where(value.notna()) for part in split.columns})
    return rows


def divisors(rows: pd.DataFrame, others: list[str]) -> "pd.Series[float]":
    """Return each row's baseline. The seed is among `others`, so each seed has its own."""
    keys = [rows[name] for name in others] or [pd.Series(0, index=rows.index)]
    divisor = rows[VALUE].where(rows[IS_BASELINE]).groupby(keys).transform("first")
    return divisor.where(divisor > 0)


def with_geomean(rows: pd.DataFrame, x: str, others: list[str], panels: list[str]) -> pd.DataFrame:
    """Add the geometric mean along `x`, for each seed apart, so that it gets an interval too.

    A mean that lacks one of its panel's values would not compare with the others, so it is a gap.
    """
    if (rows[x] == GEOMEAN).any():
        raise InputError(f"{x} has a value called {GEOMEAN} already. Leave out --geomean")
    # The baseline is left out of a mean that runs along the baseline's own axis.
    mixed = rows.groupby(others or (lambda _: 0))[IS_BASELINE].transform("nunique") > 1
    terms = rows[~(mixed & rows[IS_BASELINE])]
    terms = terms.assign(
        **{
            VALUE: np.log(terms[VALUE].where(terms[VALUE] > 0)),
            MOST: terms.groupby(panels or (lambda _: 0))[x].transform("nunique"),
        }
    ).assign(**{x: GEOMEAN})
    groups = terms.groupby([x, *others], sort=False)
    means = groups.agg({VALUE: "mean", IS_BASELINE: "all"})
    means[VALUE] = np.exp(means[VALUE].where(groups[VALUE].count() == groups[MOST].first()))
    if means[VALUE].isna().all():
        raise InputError(
            f"a geometric mean needs a number above 0 for every value of {x}. "
            "Choose values with --where AXIS=VALUE"
        )
    return pd.concat([rows.astype({x: object}), means.reset_index()], ignore_index=True)


def across_seeds(rows: pd.DataFrame, others: list[str], parts: list[str]) -> pd.DataFrame:
    """Return the mean and its interval, as statistics.Interval gives them, for all rows at once."""
    how = {VALUE: "mean", DEVIATION: "std", LEAST: "min", MOST: "max", COUNT: "count"}
    columns = {name: (VALUE, function) for name, function in how.items()}
    columns |= {part: (part, "mean") for part in parts} | {IS_BASELINE: (IS_BASELINE, "all")}
    means = rows.groupby(others, sort=False).agg(**columns).reset_index()
    reach = {n: t_quantile(n) / np.sqrt(n) if n > 1 else np.nan for n in means[COUNT].unique()}
    return means.assign(**{MARGIN: means[DEVIATION] * means[COUNT].map(reach)})


def as_percent(rows: pd.DataFrame, parts: list[str]) -> pd.DataFrame:
    """Turn ratios into overheads. A stack stays whole, so that its baseline is 100."""
    origins = dict.fromkeys([VALUE, LEAST, MOST], 0 if parts else 100)
    origins |= dict.fromkeys([DEVIATION, MARGIN, *parts], 0)
    return rows.assign(**{k: 100 * rows[k] - origin for k, origin in origins.items() if k in rows})
