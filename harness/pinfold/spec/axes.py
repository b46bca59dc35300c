# SPDX-License-Identifier: MIT
"""An experiment's keys and axes as they were typed, and which combinations are left out."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from pinfold.spec.options.declaration import whole_number
from pinfold.spec.profile import constant_tables
from pinfold.support.errors import InputError, unknown

MAX_POINTS = 100_000
SEED = "seed"
# Of a tournament and of a paper's reproduction, and the fewest that --precision takes.
DEFAULT_SEEDS = 5

Value = str | int | float
# Each entry under its normal key, with the name as it was typed.
Table = dict[str, tuple[str, Any]]


def normal_key(name: str) -> str:
    return name.lower().replace("-", "_")


def describe(labels: Mapping[str, Value]) -> str:
    return " ".join(f"{axis}={value}" for axis, value in labels.items())


def _entries(table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """To TOML, a constant's name such as cycles.memory is a key in an inner table."""
    for name, value in table.items():
        if isinstance(value, dict) and normal_key(name) in constant_tables():
            yield from ((f"{name}.{inner}", each) for inner, each in value.items())
        else:
            yield name, value


def by_key(table: Mapping[str, Any]) -> Table:
    found: Table = {}
    for name, value in _entries(table):
        if normal_key(name) in found:
            raise InputError(f"{found[normal_key(name)][0]!r} and {name!r} are the same key")
        found[normal_key(name)] = name, value
    return found


def scalar(name: str, value: object) -> Value:
    if isinstance(value, list):
        raise InputError(f"{name}: a list of values belongs directly under [axes]")
    if isinstance(value, bool) or not isinstance(value, Value):
        raise InputError(f"{name}: must be a number or a string, not {value!r}")
    return value


def scalars(name: str, values: object) -> list[Value]:
    return [scalar(name, each) for each in (values if isinstance(values, list) else [values])]


def ranges_of(axes: Table) -> dict[str, list[Value]]:
    ranges = {key: scalars(name, values) for key, (name, values) in axes.items()}
    if empty := [axes[key][0] for key, values in ranges.items() if not values]:
        raise InputError(f"the axis {empty[0]!r} has no values")
    if (count := math.prod(map(len, ranges.values()))) > MAX_POINTS:
        raise InputError(f"has {count:,} points, and the limit is {MAX_POINTS:,}")
    return ranges


def seeds_of(given: object) -> list[Value]:
    """Return the seeds from 1 to a number. A list stands for itself."""
    if isinstance(given, list):
        return scalars("seeds", given)
    try:
        return list(range(1, whole_number(given, 1, MAX_POINTS, "seeds: ") + 1))
    except ValueError as error:
        raise InputError(str(error)) from None


def spelling(value: Value, values: Sequence[Value]) -> Value | None:
    """Return the one of an axis's `values` that `value` names. Letter case decides only a draw."""
    exact = [each for each in values if str(each) == str(value) or each == value]
    loose = [each for each in values if str(each).lower() == str(value).strip().lower()]
    return next(iter(exact + loose), None)


@dataclass(frozen=True)
class Exclusion:
    """One [[exclude]] table. It holds the points with one of its values on each of its axes."""

    values: dict[str, list[Value]]

    @classmethod
    def parse_all(cls, given: Any, axes: Table) -> list[Self]:
        """`axes` are the file's own, before any option has fixed one."""
        tables = given if isinstance(given, list) else [given]
        if not all(isinstance(each, dict) and each for each in tables):
            raise InputError("exclude: must be tables of axes' values, each under [[exclude]]")
        return [cls(dict(cls._checked(by_key(each), axes))) for each in tables]

    @staticmethod
    def _checked(table: Table, axes: Table) -> Iterator[tuple[str, list[Value]]]:
        for key, (name, given) in table.items():
            if key not in axes:
                raise InputError(f"exclude: {unknown('axis', name, axes)}")
            own = axes[key][1]
            known = scalars(name, list(own) if isinstance(own, dict) else own)
            values = scalars(f"exclude: {name}", given)
            if strange := [each for each in values if spelling(each, known) is None]:
                raise InputError(f"exclude: {unknown(f'value of {name}', strange[0], known)}")
            yield key, values

    def holds(self, chosen: Mapping[str, Value], ranges: Mapping[str, Sequence[Value]]) -> bool:
        return all(
            any(spelling(each, ranges[key]) == chosen[key] for each in values)
            for key, values in self.values.items()
        )


def skip_notes(
    misfits: Sequence[tuple[dict[str, Value], str]], kept: Sequence[Mapping[str, Value]]
) -> list[str]:
    """Return a sentence for each reason why combinations cannot be.

    A value that is in none of those `kept` is the user's mistake, and raises InputError. A machine
    is the exception, since it may lack a constant that is an axis.
    """
    possible = {entry for chosen in kept for entry in chosen.items()}
    by_reason = defaultdict(list)
    for chosen, reason in misfits:
        if not kept or any(each not in possible for each in chosen.items() if each[0] != "machine"):
            raise InputError(reason)
        by_reason[reason].append(describe(chosen))
    return [
        f"Skipped {first}{f' and {len(more):,} more' if more else ''}: {reason}"
        for reason, (first, *more) in by_reason.items()
    ]
