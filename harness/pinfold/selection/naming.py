# SPDX-License-Identifier: MIT
"""What a figure calls its quantity, its axes and their values, and in what order they come."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from pinfold.selection.axes import matching
from pinfold.selection.numbers import GEOMEAN
from pinfold.spec.counters import ENFORCEMENT, METRICS, SECONDS
from pinfold.spec.options.shreds import DRIVER, rule_only
from pinfold.support.errors import InputError, unknown

# The key is an axis and one of its values, or an axis and None for the axis itself.
Names = dict[tuple[str, Any], str]

# Of the options, and the tables of constants, whose names do not give their unit.
_UNITS = {"quantum": "cycles", "timeout": "s", "latency.": "cycles"}


def with_unit(axis: str) -> str:
    unit = _UNITS.get("".join(axis.partition(".")[:2]))
    return f"{axis} ({unit})" if unit else axis


def quantity(metric: str, baseline: str | None, *, percent: bool, causes: bool) -> str:
    """Return a name such as "tlb misses relative to policy=none". A program's own is kept as is."""
    text = metric.replace("_", " ") if metric in METRICS else metric
    if causes:
        text += " of all cores"
    elif percent:
        # More of a program's own number may well be better.
        text = f"{'overhead' if metric in (*METRICS, SECONDS) else 'change'} in {text}"
    return text + (" (%)" if percent else "") + (f" relative to {baseline}" if baseline else "")


def honest_names(table: pd.DataFrame) -> Names:
    """Return a name for each policy that does not pay the costs of the system it is named for."""
    if "policy" not in table:
        return {}
    enforcers = table[ENFORCEMENT] if ENFORCEMENT in table else pd.Series(DRIVER, table.index)
    names = {
        ("policy", policy): rule_only(str(policy), list(map(str, mechanisms)))
        for policy, mechanisms in enforcers.groupby(table["policy"]).unique().items()
    }
    return {key: name for key, name in names.items() if name}


def new_names(rows: pd.DataFrame, axes: list[str], x: str, renames: Sequence[str]) -> Names:
    """Read each OLD=NEW, in which OLD is an axis, a value, or AXIS=VALUE."""
    known: dict[str, list[tuple[str, Any]]] = {GEOMEAN: [(x, GEOMEAN)]}
    for axis in axes if renames else ():
        known.setdefault(axis, []).append((axis, None))
        for value in rows[axis].unique().tolist():
            # Beside 0.5, an experiment's 2 is loaded as 2.0.
            short = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
            for text in dict.fromkeys([short, str(value), f"{axis}={short}", f"{axis}={value}"]):
                known.setdefault(text, []).append((axis, value))
    names: Names = {}
    for rename in renames:
        # Either side may hold an equals sign, so the longest OLD that exists is taken.
        olds = [rename[:at] for at, c in enumerate(rename) if c == "="]
        if not olds:
            raise InputError(f"--rename {rename!r} must have the form OLD=NEW")
        old = next((each for each in reversed(olds) if each in known), None)
        if old is None or (len(olds) > 1 and old in axes):
            choices = [text for text in known if "=" not in text]
            raise InputError(f"--rename: {unknown('axis or value', olds[-1], choices[:40])}")
        names |= dict.fromkeys(known[old], rename[len(old) + 1 :])
    return names


def first_values(
    rows: pd.DataFrame, axes: list[str], orders: Sequence[str]
) -> dict[str, list[Any]]:
    """Read each AXIS=VALUE,VALUE. A value that holds a comma is given alone."""
    first: dict[str, list[Any]] = {}
    for order in orders:
        try:
            found = [matching(rows, axes, order)]
        except InputError:
            name, equals, values = order.partition("=")
            found = [matching(rows, axes, name + equals + each) for each in values.split(",")]
        for axis, mask in found:
            first.setdefault(axis, []).extend(rows[axis][mask].head(1).tolist())
    return first
