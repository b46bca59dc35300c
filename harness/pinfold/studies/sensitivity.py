# SPDX-License-Identifier: MIT
"""Whether an experiment's ranking survives halving and doubling each estimated constant."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import pandas as pd

from pinfold.results.ranks import is_tie, paired_ratio
from pinfold.results.table import axes_of
from pinfold.selection import one_of, one_region
from pinfold.spec.axes import MAX_POINTS, SEED, Value, describe, normal_key
from pinfold.spec.constants import limits
from pinfold.spec.experiment import Experiment
from pinfold.spec.point import Point
from pinfold.support import console
from pinfold.support.errors import InputError, unknown

# The axis that is added, and its value where nothing is changed.
CHANGE, UNCHANGED = "changed_constant", "nothing"
_FACTORS = {"halved": 0.5, "doubled": 2}


def _other_values(name: str, value: int) -> dict[str, int]:
    """Return the values to try, each by the word that names its change."""
    if limits(name) == (0, 1):
        return {"off" if value else "on": 1 - value}
    return {word: int(value * factor) for word, factor in _FACTORS.items()}


def _varied(point: Point, chosen: Collection[str]) -> dict[str, int]:
    constants = point.profile.constants.items()
    return {name: c.value for name, c in constants if (name in chosen if chosen else c.estimate)}


def _variations(point: Point, chosen: Collection[str]) -> Iterator[tuple[str, Point | None]]:
    """None where the result would be the same machine, or an impossible one."""
    yield UNCHANGED, point
    for name, usual in _varied(point, chosen).items():
        for word, value in _other_values(name, usual).items():
            try:
                varied = point.with_constant(name, value) if value != usual else None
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


def vary(experiment: Experiment, constants: Collection[str] = ()) -> tuple[Experiment, list[str]]:
    """Vary those constants, or else every estimate. Also return the changes that cannot be made."""
    chosen = [normal_key(name.strip()) for name in constants]
    known = dict.fromkeys(n for _, point in experiment.points for n in point.profile.constants)
    if strange := [name for name in chosen if name not in known]:
        raise InputError(unknown("constant", strange[0], known))
    if CHANGE in experiment.axes:
        raise InputError(f"{experiment.path}: the axis {CHANGE!r} has the name of ours. Rename it")
    most = max(len(_varied(point, chosen)) for _, point in experiment.points) * len(_FACTORS)
    if len(experiment.points) > (limit := MAX_POINTS // (most + 1)):
        raise InputError(f"has {len(experiment.points):,} points, and the limit here is {limit:,}")

    points: list[tuple[dict[str, Value], Point]] = []
    impossible: dict[str, None] = {}
    for labels, point in experiment.points:
        for change, varied in _variations(point, chosen):
            if varied:
                points.append((labels | {CHANGE: change}, varied))
            else:
                impossible[change] = None
    return replace(experiment, axes=[*experiment.axes, CHANGE], points=points), list(impossible)


@dataclass(frozen=True)
class Finding:
    """For one combination of the other axes."""

    where: str
    ranking: str
    # By change, the other ranking that it gives.
    upsets: dict[str, str]
    changes: int
    # The change that moves some point's cycles furthest, and by what fraction. Ties do not count.
    strongest: tuple[str, float] | None


def _ranking(cycles: pd.DataFrame) -> str:
    """`cycles` has a row for each seed. Neighbours that tie are named in the columns' order."""
    order = cycles.mean().sort_values(kind="stable").index
    groups = [{order[0]}]
    for better, worse in pairwise(order):
        if not is_tie(paired_ratio(cycles[better], cycles[worse])):
            groups.append(set())
        groups[-1].add(worse)
    return " < ".join(" = ".join(str(n) for n in cycles if n in group) for group in groups)


def findings(table: pd.DataFrame, by: str, region: str | None = None) -> Iterator[Finding]:
    """`table` is that of a varied experiment whose points all passed."""
    axes = axes_of(table)
    rows = one_region(table, axes, region)
    if rows.cycles.isna().any():
        raise InputError("not every point has that region. Choose another with --region")
    seeds = rows[SEED] if SEED in axes and by != SEED else pd.Series(1, rows.index)
    others = [axis for axis in axes if axis not in (by, CHANGE, SEED)]
    for values, group in rows.groupby(others, sort=False) if others else [((), rows)]:
        changed = {
            str(change): some.pivot_table("cycles", seeds[some.index], by, sort=False)
            for change, some in group.groupby(CHANGE, sort=False)
        }
        nominal = changed.pop(UNCHANGED)
        # A constant that only some of the ranked machines have leaves the others as they were.
        changed = {k: each.reindex_like(nominal).fillna(nominal) for k, each in changed.items()}
        rankings = {change: _ranking(each) for change, each in changed.items()}
        shifts = [
            (change, ratio.mean - 1)
            for change, each in changed.items()
            for ratio in (paired_ratio(each[name], nominal[name]) for name in nominal)
            if not ratio.holds(1)
        ]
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
            "{}: {:+.1%}".format(*each.strongest)
            if each.strongest
            else "a tie" * bool(each.changes),
        ]
        for each in found
    ]
    console.print_table(["where", "ranking by cycles", "survives", "largest effect"], rows)
    if upsets := [[each.where, *upset] for each in found for upset in each.upsets.items()]:
        console.out.print("")
        console.print_table(["where", "with", "the ranking becomes"], upsets)
