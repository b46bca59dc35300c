# SPDX-License-Identifier: MIT
"""Picks from a table of results the numbers that a figure shows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pandas as pd

from pinfold import console
from pinfold.errors import InputError, unknown
from pinfold.record import PROGRAM_REGION, Verdict, default_region
from pinfold.table import axes_of, metrics_of

VALUE = "the value"


@dataclass(frozen=True)
class Request:
    x: str
    y: str = "cycles"
    region: str | None = None
    by: str | None = None
    # Each is "axis=value".
    baseline: str | None = None
    where: Sequence[str] = ()


@dataclass(frozen=True)
class Selection:
    # The axes, and VALUE, which is NaN where a point has no number.
    rows: pd.DataFrame
    x: str
    by: str | None
    # Whatever else varies. Each combination gets a panel: nothing is ever averaged.
    panels: list[str]
    y_label: str
    normalised: bool


def one_of(kind: str, given: str, names: Collection[str]) -> str:
    matches = [name for name in names if name == given] or [
        name for name in names if name.lower() == given.lower()
    ]
    if len(matches) != 1:
        raise InputError(unknown(kind, given, names))
    return matches[0]


def _matching(rows: pd.DataFrame, axes: list[str], condition: str) -> tuple[str, "pd.Series[bool]"]:
    name, equals, value = condition.partition("=")
    if not equals:
        raise InputError(
            f"{condition!r} must have the form AXIS=VALUE. The axes: {', '.join(axes)}"
        )
    axis = one_of("axis", name.strip(), axes)
    texts = rows[axis].astype(str)
    return axis, texts == one_of(f"value of {axis}", value.strip(), list(texts.unique()))


def one_region(rows: pd.DataFrame, axes: list[str], wanted: str | None) -> pd.DataFrame:
    """A row for every point, with or without that region."""
    names = list(rows["region"].unique())
    region = default_region(names) if wanted is None else one_of("region", wanted, names)
    chosen = rows[rows["region"] == region]
    return rows[axes].drop_duplicates().merge(chosen, how="left", on=axes)


def _normalise(rows: pd.DataFrame, axes: list[str], baseline: str, metric: str) -> pd.DataFrame:
    axis, is_baseline = _matching(rows, axes, baseline)
    others = [rows[name] for name in axes if name != axis] or [pd.Series(0, index=rows.index)]
    divisor = rows[VALUE].where(is_baseline).groupby(others).transform("first")
    if not (divisor > 0).any():
        raise InputError(f"{baseline} cannot be the baseline: it has no {metric} to divide by")
    return rows.assign(**{VALUE: rows[VALUE] / divisor.where(divisor > 0)})


def select(table: pd.DataFrame, request: Request) -> Selection:
    axes = axes_of(table)
    metric = one_of("metric", request.y, metrics_of(table))
    x = one_of("axis", request.x, [*axes, "region"])
    by = request.by and one_of("axis", request.by, [*axes, "region"])
    if by == x:
        raise InputError(f"--x and --by both name {x}")

    rows = table.assign(**{VALUE: table[metric].where(table["verdict"] == Verdict.PASS)})
    if rows[VALUE].isna().all():
        raise InputError("there is nothing to plot: no point passed with counters")
    if "region" in (x, by):
        axes = [*axes, "region"]
        own = rows[rows["region"] != PROGRAM_REGION]
        rows = rows if own.empty else own
    else:
        rows = one_region(rows, axes, request.region)

    conditions = [_matching(rows, axes, condition) for condition in request.where]
    if request.baseline:
        rows = _normalise(rows, axes, request.baseline, metric)
    for axis in {axis for axis, _ in conditions}:
        keep = pd.concat([mask for name, mask in conditions if name == axis], axis=1).any(axis=1)
        rows = rows[keep.loc[rows.index]]
    if rows[VALUE].isna().all():
        raise InputError("there is nothing to plot: none of the chosen points has a number")
    if missing := int(rows[VALUE].isna().sum()):
        console.err.print(f"{missing} of {len(rows)} points have no number, and are left out")

    varying = [axis for axis in axes if axis not in (x, by) and rows[axis].nunique() > 1]
    if not by and varying:
        by = "policy" if "policy" in varying else varying[-1]
        varying.remove(by)
    label = metric.replace("_", " ")
    if request.baseline:
        label += f" relative to {request.baseline}"
    return Selection(rows, x, by, varying, label, bool(request.baseline))
