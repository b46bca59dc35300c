# SPDX-License-Identifier: MIT
"""pinfold tournament: ranks policies by the cycles that each adds to an unprotected run."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pinfold.results.ranks import is_tie, places
from pinfold.results.record import default_region
from pinfold.results.statistics import Interval
from pinfold.results.table import axes_of
from pinfold.spec.axes import SEED, describe
from pinfold.spec.experiment import Experiment
from pinfold.spec.point import Point
from pinfold.support import console
from pinfold.support.errors import InputError

BASELINE = "none"
REFERENCE = "lazy"


def with_policies(experiment: Experiment, more: Sequence[str]) -> Experiment:
    """Adds to the axis policy whichever of these, and of the two yardsticks, it lacks."""
    if "policy" not in experiment.axes:
        raise InputError(f"{experiment.path}: needs the axis policy")
    cases = {describe(each[0] | {"policy": ""}): each for each in experiment.points}.values()
    present = {point.policy for _, point in experiment.points}
    points = list(experiment.points)
    for given in (BASELINE, REFERENCE, *more):
        entrant = Point.parse({"workload": "empty", "policy": given})
        if entrant.policy not in present:
            present.add(entrant.policy)
            label = given if entrant.users_policy else entrant.policy
            points += [
                (labels | {"policy": label}, point.model_copy(update={"policy": entrant.policy}))
                for labels, point in cases
            ]
    return replace(experiment, points=points)


def isolation_cycles(table: pd.DataFrame) -> pd.DataFrame:
    """A column for each policy, and a row for each combination of the other axes.

    Each counts in the workload's own region, less the cycles under the policy none. Seeds are
    averaged.
    """
    others = [axis for axis in axes_of(table) if axis not in ("policy", SEED)]
    rows = {}
    for case, runs in table.groupby(others or (lambda _: ""), sort=False):
        own = runs[runs["region"] == default_region(set(runs["region"]))]
        cycles = own.groupby("policy", sort=False)["cycles"].mean()
        rows[case if others else ("",)] = cycles.drop(BASELINE, errors="ignore") - cycles.get(
            BASELINE, math.nan
        )
    return pd.DataFrame(rows).T.rename_axis(index=others or None)


def standings(cycles: pd.DataFrame) -> pd.DataFrame:
    """By policy, the best first: its geometric mean over lazy, and its worst over the best."""
    over_lazy = cycles.div(cycles[REFERENCE], axis=0)
    over_best = cycles.div(cycles.min(axis=1), axis=0)
    columns = {"mean": over_lazy.apply(statistics.geometric_mean), "worst": over_best.max()}
    return pd.DataFrame(columns).sort_values("mean")


def by_seed(table: pd.DataFrame) -> list[pd.DataFrame]:
    """Return the isolation cycles of each seed alone."""
    seeds = table.groupby(SEED) if SEED in axes_of(table) else [(1, table)]
    return [isolation_cycles(rows) for _, rows in seeds]


def ratio(
    seeds: Sequence[pd.DataFrame], cases: "pd.Index[Any]", policy: str, over: str = REFERENCE
) -> Interval:
    """Return the geometric mean over `cases` of one policy's isolation cycles over another's.

    One seed's isolation cycles can be 0 or less, and then it has no ratio of its own. So each seed
    gives the ratio of the means, moved by the fractions by which its two values differ from them.
    """
    own, other = (np.array([each[p].reindex(cases) for each in seeds]) for p in (policy, over))
    mean = statistics.geometric_mean(own.mean(axis=0) / other.mean(axis=0))
    moves = (own / own.mean(axis=0) - other / other.mean(axis=0)).mean(axis=1)
    return replace(Interval.of(mean * (1 + moves)), mean=mean)


def measurable(cycles: pd.DataFrame) -> pd.DataFrame:
    """Return the cases that can be ranked, and name the others."""
    for case, row in cycles.iterrows():
        if not (row > 0).all():
            why = "did not run" if row.isna().any() else "took no longer than none"
            console.err.print(console.printable(f"Left out, since a policy {why}: {_name(case)}"))
    return cycles[(cycles > 0).all(axis=1)]


def cell(seeds: Sequence[pd.DataFrame], cases: "pd.Index[Any]", policy: str, digits: int) -> str:
    """Return the policy's ratio to lazy as text, with its interval if it has one."""
    found = ratio(seeds, cases, policy)
    if policy == REFERENCE or found.count < 2:
        return f"{found.mean:.{digits}f}"
    # As for the ranks, the larger is the divisor, since it is the further from 0.
    tie = is_tie(found if found.mean < 1 else ratio(seeds, cases, REFERENCE, policy))
    return f"{found.mean:.{digits}f} ± {found.margin:.{digits}f}{' (tie)' * tie}"


def _name(case: object) -> str:
    return " ".join(map(str, case)) if isinstance(case, tuple) else str(case)


def show(table: pd.DataFrame) -> None:
    cycles, seeds = measurable(isolation_cycles(table)), by_seed(table)
    if cycles.empty:
        raise InputError("nothing is left to rank. The workloads must spend time entering shreds")

    ranked, cases = standings(cycles), cycles.index
    order = list(ranked.index)
    found = places(order, partial(ratio, seeds, cases)).values()
    rows = [(_name(case), cases[at : at + 1]) for at, case in enumerate(cases)]
    ties = ["ties with", *(", ".join(place.ties) for place in found)]
    spread = f", with 95% intervals over {len(seeds)} seeds" if seeds[1:] else ""
    console.out.print(f"Isolation cycles, over lazy's{spread}:")
    console.print_table(
        ["", *order],
        [
            *(
                [name, *(cell(seeds, some, policy, 3) for policy in order)]
                for name, some in [*rows, ("geometric mean", cases)]
            ),
            ["at worst, over the best", *(f"{x:.3f}" for x in ranked["worst"])],
            ["rank", *(str(place.rank) for place in found)],
            *([ties] if any(ties[1:]) else []),
        ],
    )
    if not seeds[1:]:
        console.out.print("One seed cannot tell a policy's effect from layout. Use --seeds")
