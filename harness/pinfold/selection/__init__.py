# SPDX-License-Identifier: MIT
"""Picks from a table of results the numbers that a figure or a paper's table shows."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from pinfold.results.record import MEASURED, PROGRAM_REGION, default_region
from pinfold.results.table import axes_of, metrics_of
from pinfold.selection import naming, numbers
from pinfold.selection.axes import (
    SEED,
    is_numeric,
    kept,
    matching,
    one_of,
    one_region,
    own_regions,
    ranked_axes,
)
from pinfold.selection.numbers import COUNT, DEVIATION, IS_BASELINE, MARGIN, TIE, VALUE
from pinfold.selection.selected import Selection
from pinfold.spec.backend import Feature, offering
from pinfold.spec.counters import SECONDS, TIMING
from pinfold.spec.figures import FigureOptions, check_combination
from pinfold.support.errors import InputError

__all__ = [
    "COUNT",
    "DEVIATION",
    "MARGIN",
    "SEED",
    "TIE",
    "VALUE",
    "Request",
    "Selection",
    "is_numeric",
    "one_of",
    "one_region",
    "ranked_axes",
    "select",
]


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
    percent: bool = False
    geomean: bool = False
    show_baseline: bool = False
    # Each is "old=new".
    rename: Sequence[str] = ()
    # Each is "axis=value,value".
    order: Sequence[str] = ()
    xlabel: str | None = None
    ylabel: str | None = None

    @classmethod
    def of(cls, options: FigureOptions) -> "Request":
        shared = options.model_dump(include=set(cls.__dataclass_fields__))
        return cls(**shared, causes=options.kind == "stacked")


def _region(rows: pd.DataFrame, wanted: str | None) -> str:
    """A program may give its own numbers after it has closed its region."""
    if wanted is not None:
        return wanted
    default = default_region(list(rows["region"].unique()))
    numbered = set(rows["region"][rows[VALUE].notna()].unique())
    return PROGRAM_REGION if default not in numbered and PROGRAM_REGION in numbered else default


def _left_out(rows: pd.DataFrame, axes: list[str]) -> str:
    gaps = rows[rows[VALUE].isna()]
    if gaps.empty:
        return ""
    missing, points = (len(each[axes].drop_duplicates()) for each in (gaps, rows))
    have, are = ("has", "is") if missing == 1 else ("have", "are")
    return f"{missing:,} of {points:,} points {have} no number, and {are} left out"


def _chosen_axes(table: pd.DataFrame, request: Request) -> tuple[str, str | None]:
    axes = axes_of(table)
    by = request.by and one_of("axis", request.by, [*axes, "region"])
    if request.x is None:
        x = next((a for a in ranked_axes(table, axes) if a not in (by, SEED)), "region")
    else:
        x = one_of("axis", request.x, [*axes, "region"])
    if by == x:
        raise InputError(f"--x and --by both name {x}")
    if table.duplicated([*axes, "region"]).any():
        raise InputError("two rows have the same axes and region. Add a column that parts them")
    return x, by


def _check_numbers(rows: pd.DataFrame, axes: list[str], *, causes: bool) -> str:
    """Refuse rows that have no number at all. Otherwise, return a note about those without."""
    unsplit = (
        causes and "backend" in axes and not rows["backend"].isin(offering(Feature.MODELS)).all()
    )
    hint = f": {numbers.NO_SPLIT}" if unsplit and rows[VALUE].isna().any() else ""
    if rows[VALUE].isna().all():
        raise InputError(f"there is nothing to plot: none of the chosen points has a number{hint}")
    return _left_out(rows, axes) + hint


def select(table: pd.DataFrame, request: Request) -> Selection:
    baseline, percent, causes = request.baseline, request.percent, request.causes
    check_combination(baseline=baseline, percent=percent, geomean=request.geomean, causes=causes)
    metric = one_of("metric", request.y, metrics_of(table))
    split = numbers.by_cause(table, metric) if causes else None
    parts = [] if split is None else list(split.columns)
    x, by = _chosen_axes(table, request)

    rows, axes = numbers.measured(table, metric, split), axes_of(table)
    if "region" not in (x, by):
        rows = one_region(rows, axes, _region(rows, request.region))
    else:
        axes, rows = [*axes, "region"], own_regions(rows)
    names = naming.honest_names(table) | naming.new_names(rows, axes, x, request.rename)
    first = naming.first_values(rows, axes, request.order)
    # The baseline comes first, so that --where can hide it.
    base_axis, is_baseline = matching(rows, axes, baseline) if baseline else (None, False)
    rows = rows.assign(**{IS_BASELINE: is_baseline})
    if baseline:
        divisor = numbers.divisors(rows, [axis for axis in axes if axis != base_axis])
        if divisor.isna().all():
            raise InputError(f"{baseline} cannot be the baseline: it has no {metric} to divide by")
        rows = rows.assign(**{name: rows[name] / divisor for name in (VALUE, *parts)})
    rows = kept(rows, axes, request.where)
    left_out = _check_numbers(rows, axes_of(table) or axes, causes=causes)

    panels = [axis for axis in axes if axis not in (x, by) and rows[axis].nunique() > 1]
    seeds = rows[SEED].nunique() if SEED in panels else 0
    if seeds:
        panels.remove(SEED)
    if not by and panels:
        by = "policy" if "policy" in panels else panels[-1]
        panels.remove(by)
    # Its series would be 1 throughout, but its stack shows what the others are made of.
    if base_axis in (by, *panels) and not (request.show_baseline or causes):
        others = rows[~rows[IS_BASELINE]]
        rows = others if others[VALUE].notna().any() else rows

    if request.geomean:
        rows = numbers.with_geomean(rows, x, [axis for axis in axes if axis != x], panels)
    rows = rows.assign(**{TIE: False})
    if seeds:
        rows = numbers.across_seeds(rows, [axis for axis in axes if axis != SEED], parts)
        holds_one = (rows[VALUE] - 1).abs() <= rows[MARGIN]
        rows[TIE] = holds_one & ~rows[IS_BASELINE] & bool(baseline)
    quantity = naming.quantity(metric, baseline, percent=percent, causes=causes)
    label = "time (s)" if quantity == SECONDS else quantity
    if TIMING in table and (table[TIMING] == MEASURED).all():
        label += f", {MEASURED}"
    return Selection(
        rows=numbers.as_percent(rows, parts) if percent else rows,
        x=x,
        by=by,
        panels=panels,
        metric=metric,
        quantity=quantity,
        x_label=names.get((x, None), naming.with_unit(x))
        if request.xlabel is None
        else request.xlabel,
        y_label=label if request.ylabel is None else request.ylabel,
        parity=None if not baseline else 1 if not percent else 100 if causes else 0,
        percent=percent,
        seeds=seeds,
        parts=parts,
        left_out=left_out,
        geomean=request.geomean,
        names=names,
        first=first,
    )
