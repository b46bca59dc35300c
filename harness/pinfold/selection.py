# SPDX-License-Identifier: MIT
"""Picks from a table of results the numbers that a figure or a paper's table shows."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pinfold.results.record import PROGRAM_REGION, Verdict, default_region
from pinfold.results.table import axes_of, metrics_of
from pinfold.spec.backend import Feature, offering
from pinfold.spec.counters import CAUSES
from pinfold.support.errors import InputError, unknown

SEED = "seed"
# Columns. No axis has a space in its name.
VALUE = "the value"
DEVIATION = "standard deviation"
LEAST = "least value"
MOST = "greatest value"
COUNT = "seeds counted"

_PARTS = {"cycles": CAUSES, "busy_cycles": [each for each in CAUSES if each != "idle_cycles"]}
_NO_SPLIT = "only the qemu back end splits cycles by cause; gem5 and stock-qemu do not"


@dataclass(frozen=True)
class Request:
    # None leaves the choice to `ranked_axes`.
    x: str | None = None
    y: str = "cycles"
    region: str | None = None
    by: str | None = None
    # Each is "axis=value".
    baseline: str | None = None
    where: Sequence[str] = ()
    # Split `y` by cause, which sums it over all cores.
    causes: bool = False


@dataclass(frozen=True)
class Selection:
    # The axes, and VALUE, which is NaN where a point has no number.
    rows: pd.DataFrame
    x: str
    by: str | None
    # Whatever else varies. Each combination gets a panel: only seeds are ever averaged.
    panels: list[str]
    y_label: str
    normalised: bool
    # If not 0, VALUE is a mean over up to this many, beside DEVIATION, LEAST, MOST and COUNT.
    seeds: int = 0
    # Columns that add up to VALUE.
    parts: Sequence[str] = ()
    # Says how many points have no number, if any.
    left_out: str = ""

    def values_of(self, axis: str) -> list[Any]:
        """Numbers in order, and names in the experiment's."""
        values = self.rows[axis].unique().tolist()
        return sorted(values) if is_numeric(self.rows[axis]) else list(values)

    @property
    def counted(self) -> str:
        """Such as "5 seeds", or "3 to 5 seeds"."""
        counts = self.rows[COUNT][self.rows[COUNT] > 0]
        fewest, most = counts.min(), counts.max()
        return f"{f'{fewest} to ' if fewest < most else ''}{most} seed{'s' if most > 1 else ''}"


def is_numeric(column: "pd.Series[Any]") -> bool:
    """An axis with "inf" among its values has no scale, so those are names."""
    return pd.api.types.is_numeric_dtype(column) and bool(column.abs().max() < math.inf)


def one_of(kind: str, given: str, names: Collection[str]) -> str:
    matches = [name for name in names if name == given] or [
        name for name in names if name.lower() == given.lower()
    ]
    if len(matches) != 1:
        raise InputError(unknown(kind, given, names))
    return matches[0]


def ranked_axes(rows: pd.DataFrame, axes: list[str]) -> list[str]:
    """Those that vary, the best for --x first: numbers before names, and many values before few."""
    ranks = {
        axis: (axis == SEED, axis == "policy", not is_numeric(rows[axis]), -size)
        for axis in axes
        if (size := rows[axis].nunique()) > 1
    }
    return sorted(ranks, key=ranks.__getitem__)


def _matching(rows: pd.DataFrame, axes: list[str], condition: str) -> tuple[str, "pd.Series[bool]"]:
    name, equals, given = condition.partition("=")
    if not equals:
        raise InputError(
            f"{condition!r} must have the form AXIS=VALUE. The axes: {', '.join(axes)}"
        )
    axis = one_of("axis", name.strip(), axes)
    # Beside 0.5, an experiment's 2 is loaded as 2.0.
    if is_numeric(rows[axis]):
        equal = rows[axis] == pd.to_numeric(given, errors="coerce")
        if equal.any():
            return axis, equal
    values = {str(value): value for value in rows[axis].unique()}
    text = given if given in values else one_of(f"value of {axis}", given.strip(), values)
    return axis, rows[axis] == values[text]


def one_region(rows: pd.DataFrame, axes: list[str], wanted: str | None) -> pd.DataFrame:
    """A row for every point, with or without that region."""
    names = list(rows["region"].unique())
    region = default_region(names) if wanted is None else one_of("region", wanted, names)
    chosen = rows[rows["region"] == region]
    return rows[axes].drop_duplicates().merge(chosen, how="left", on=axes)


def _own_regions(rows: pd.DataFrame) -> pd.DataFrame:
    """A point that failed has no regions. It gets a row in each, so that it is missed there."""
    own = rows[rows["region"] != PROGRAM_REGION]
    if own.empty:
        return rows
    failed = rows[(rows["verdict"] != Verdict.PASS) & (rows["region"] == PROGRAM_REGION)]
    gaps = failed.drop(columns="region").merge(own[["region"]].drop_duplicates(), how="cross")
    return pd.concat([own, gaps], ignore_index=True)


def _measured(table: pd.DataFrame, metric: str, parts: list[str]) -> pd.DataFrame:
    """The labels, VALUE and its parts. Only a point that passed has numbers."""
    passed = table["verdict"] == Verdict.PASS
    split = table.reindex(columns=parts)
    value = (split.sum(axis=1, skipna=False) if parts else table[metric]).where(passed)
    if value.isna().all():
        if parts and passed.any():
            raise InputError(f"these results have no cycles by cause: {_NO_SPLIT}")
        raise InputError(f"there is nothing to plot: no point passed with a count of {metric}")
    numbers = {VALUE: value, **{part: split[part].where(value.notna()) for part in parts}}
    return table[[*axes_of(table), "verdict", "region"]].assign(**numbers)


def _divisor(rows: pd.DataFrame, axes: list[str], baseline: str, metric: str) -> "pd.Series[float]":
    """The seed is an axis like any other here, so each is divided by its own baseline."""
    axis, is_baseline = _matching(rows, axes, baseline)
    others = [rows[name] for name in axes if name != axis] or [pd.Series(0, index=rows.index)]
    divisor = rows[VALUE].where(is_baseline).groupby(others).transform("first")
    if not (divisor > 0).any():
        raise InputError(f"{baseline} cannot be the baseline: it has no {metric} to divide by")
    return divisor.where(divisor > 0)


def _kept(rows: pd.DataFrame, axes: list[str], where: Sequence[str]) -> pd.DataFrame:
    """Any of the values given for an axis, on every axis."""
    masks: dict[str, pd.Series[bool]] = {}
    for axis, mask in (_matching(rows, axes, condition) for condition in where):
        masks[axis] = masks.get(axis, False) | mask
    return rows[pd.DataFrame(masks, index=rows.index).all(axis=1)]


def _left_out(rows: pd.DataFrame, axes: list[str]) -> str:
    gaps = rows[rows[VALUE].isna()]
    if gaps.empty:
        return ""
    missing, points = (len(each[axes].drop_duplicates()) for each in (gaps, rows))
    have, are = ("has", "is") if missing == 1 else ("have", "are")
    return f"{missing:,} of {points:,} points {have} no number, and {are} left out"


def _across_seeds(rows: pd.DataFrame, others: list[str], parts: list[str]) -> pd.DataFrame:
    how = {VALUE: "mean", DEVIATION: "std", LEAST: "min", MOST: "max", COUNT: "count"}
    columns = {name: (VALUE, function) for name, function in how.items()}
    columns |= {part: (part, "mean") for part in parts}
    return rows.groupby(others, sort=False).agg(**columns).reset_index()


def select(table: pd.DataFrame, request: Request) -> Selection:
    of_points = axes = axes_of(table)
    metric = one_of("metric", request.y, metrics_of(table))
    if request.causes and metric not in _PARTS:
        raise InputError(f"{metric} has no split by cause. Choose from: {', '.join(_PARTS)}")
    parts = _PARTS[metric] if request.causes else []
    by = request.by and one_of("axis", request.by, [*axes, "region"])
    if request.x is None:
        x = next((a for a in ranked_axes(table, axes) if a not in (by, SEED)), "region")
    else:
        x = one_of("axis", request.x, [*axes, "region"])
    if by == x:
        raise InputError(f"--x and --by both name {x}")
    if table.duplicated([*axes, "region"]).any():
        raise InputError("two rows have the same axes and region. Add a column that parts them")

    rows = _measured(table, metric, parts)
    if "region" not in (x, by):
        rows = one_region(rows, axes, request.region)
    else:
        axes, rows = [*axes, "region"], _own_regions(rows)
    # The baseline comes first, so that --where can hide it.
    if request.baseline:
        divisor = _divisor(rows, axes, request.baseline, metric)
        rows = rows.assign(**{name: rows[name] / divisor for name in (VALUE, *parts)})
    rows = _kept(rows, axes, request.where)
    unsplit = (
        parts and "backend" in axes and not rows["backend"].isin(offering(Feature.MODELS)).all()
    )
    hint = f": {_NO_SPLIT}" if unsplit and rows[VALUE].isna().any() else ""
    if rows[VALUE].isna().all():
        raise InputError(f"there is nothing to plot: none of the chosen points has a number{hint}")
    left_out = _left_out(rows, of_points or axes) + hint

    varying = [axis for axis in axes if axis not in (x, by) and rows[axis].nunique() > 1]
    seeds = rows[SEED].nunique() if SEED in varying else 0
    if seeds:
        varying.remove(SEED)
        rows = _across_seeds(rows, [axis for axis in axes if axis != SEED], parts)
    if not by and varying:
        by = "policy" if "policy" in varying else varying[-1]
        varying.remove(by)
    label = metric.replace("_", " ") + (" of all cores" if parts else "")
    if request.baseline:
        label += f" relative to {request.baseline}"
    return Selection(rows, x, by, varying, label, bool(request.baseline), seeds, parts, left_out)
