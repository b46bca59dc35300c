# SPDX-License-Identifier: MIT
"""Finds the axes, values and regions that a user names."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd

from pinfold.results.record import PROGRAM_REGION, Verdict, default_region
from pinfold.support.errors import InputError, unknown

SEED = "seed"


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


def matching(rows: pd.DataFrame, axes: list[str], condition: str) -> tuple[str, "pd.Series[bool]"]:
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


def own_regions(rows: pd.DataFrame) -> pd.DataFrame:
    """A point that failed has no regions. It gets a row in each, so that it is missed there."""
    own = rows[rows["region"] != PROGRAM_REGION]
    if own.empty:
        return rows
    failed = rows[(rows["verdict"] != Verdict.PASS) & (rows["region"] == PROGRAM_REGION)]
    gaps = failed.drop(columns="region").merge(own[["region"]].drop_duplicates(), how="cross")
    return pd.concat([own, gaps], ignore_index=True)


def kept(rows: pd.DataFrame, axes: list[str], where: Sequence[str]) -> pd.DataFrame:
    """Any of the values given for an axis, on every axis."""
    masks: dict[str, pd.Series[bool]] = {}
    for axis, mask in (matching(rows, axes, condition) for condition in where):
        masks[axis] = masks.get(axis, False) | mask
    return rows[pd.DataFrame(masks, index=rows.index).all(axis=1)]
