# SPDX-License-Identifier: MIT
"""Whether an experiment's ranking survives halving and doubling each estimated constant."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from pinfold.results.table import axes_of
from pinfold.selection import one_of, one_region
from pinfold.spec.constants import limits
from pinfold.spec.experiment import MAX_POINTS, Experiment, Value, describe
from pinfold.spec.point import Point
from pinfold.support import console
from pinfold.support.errors import InputError

# The axis that is added, and its value where nothing is changed.
CHANGE, UNCHANGED = "changed_constant", "nothing"
_FACTORS = {"halved": 0.5, "doubled": 2}


def _other_values(name: str, value: int) -> dict[str, int]:
    """Return the values to try, each by the word that names its change."""
    if limits(name) == (0, 1):
        return {"off" if value else "on": 1 - value}
    return {word: int(value * factor) for word, factor in _FACTORS.items()}


def _variations(point: Point) -> Iterator[tuple[str, Point | None]]:
    """None where the result would be the same machine, or an impossible one."""
    yield UNCHANGED, point
    for name, constant in point.profile.constants.items():
        for word, value in _other_values(name, constant.value).items() if constant.estimate else ():
            try:
                varied = point.with_constant(name, value) if value != constant.value else None
            except InputError:
                varied = None
            yield f"{name} {word}", varied


def ranked_axis(experiment: Experiment, given: str) -> str:
    if not experiment.axes:
        raise InputError(f"{experiment.path}: has no axis, so there is nothing to rank")
    axis = one_of("axis", given, experiment.axes)
    if len({labels[axis] for labels, _ in experiment.points}) < 2:
        raise InputError(f"the axis {axis!r} has one value, so there is nothing to rank")
    return axis


def vary(experiment: Experiment) -> tuple[Experiment, list[str]]:
    """Also returns the changes that cannot be made."""
    if CHANGE in experiment.axes:
        raise InputError(f"{experiment.path}: the axis {CHANGE!r} has the name of ours. Rename it")
    most = max(len(point.profile.constants) for _, point in experiment.points) * len(_FACTORS)
    if len(experiment.points) > (limit := MAX_POINTS // (most + 1)):
        raise InputError(f"has {len(experiment.points):,} points, and the limit here is {limit:,}")

    points: list[tuple[dict[str, Value], Point]] = []
    impossible: dict[str, None] = {}
    for labels, point in experiment.points:
        for change, varied in _variations(point):
            if varied:
                points.append((labels | {CHANGE: change}, varied))
            else:
                impossible[change] = None
    return Experiment(experiment.path, [*experiment.axes, CHANGE], points), list(impossible)


@dataclass(frozen=True)
class Finding:
    """For one combination of the other axes."""

    where: str
    ranking: str
    # By change, the other ranking that it gives.
    upsets: dict[str, str]
    changes: int
    # The change that moves some point's cycles furthest, and by what fraction.
    strongest: tuple[str, float] | None


def _ranking(cycles: "pd.Series[float]") -> str:
    return " < ".join(" = ".join(map(str, tied.index)) for _, tied in cycles.groupby(cycles))


def findings(table: pd.DataFrame, by: str, region: str | None = None) -> Iterator[Finding]:
    """`table` is that of a varied experiment whose points all passed."""
    axes = axes_of(table)
    rows = one_region(table, axes, region)
    if rows.cycles.isna().any():
        raise InputError("not every point has that region. Choose another with --region")
    others = [axis for axis in axes if axis not in (by, CHANGE)]
    for values, group in rows.groupby(others, sort=False) if others else [((), rows)]:
        cycles = group.pivot_table("cycles", by, CHANGE, sort=False)
        nominal = cycles.pop(UNCHANGED)
        # A constant that only some of the ranked machines have leaves the others as they were.
        changed = {str(change): cycles[change].fillna(nominal) for change in cycles}
        rankings = {change: _ranking(each) for change, each in changed.items()}
        shifts = [(change, n) for change, each in changed.items() for n in each / nominal - 1]
        yield Finding(
            where=describe(dict(zip(others, map(str, values), strict=True))),
            ranking=(ranking := _ranking(nominal)),
            upsets={change: other for change, other in rankings.items() if other != ranking},
            changes=len(changed),
            strongest=max(shifts, key=lambda shift: abs(shift[1]), default=None),
        )


def show(found: list[Finding]) -> None:
    rows = [
        [
            each.where,
            each.ranking,
            f"{each.changes - len(each.upsets)} of {each.changes}",
            "{}: {:+.1%}".format(*each.strongest) if each.strongest else "",
        ]
        for each in found
    ]
    console.print_table(["where", "ranking by cycles", "survives", "largest effect"], rows)
    if upsets := [[each.where, *upset] for each in found for upset in each.upsets.items()]:
        console.out.print("")
        console.print_table(["where", "with", "the ranking becomes"], upsets)
