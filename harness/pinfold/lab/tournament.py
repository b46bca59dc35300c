# SPDX-License-Identifier: MIT
"""pinfold tournament: ranks policies by the cycles that each adds to an unprotected run."""

import statistics
from collections.abc import Sequence

import pandas as pd

from pinfold.results.record import default_region
from pinfold.results.table import axes_of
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
    first = experiment.points[0][0]["policy"]
    cases = [(labels, point) for labels, point in experiment.points if labels["policy"] == first]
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
    return Experiment(experiment.path, experiment.axes, points)


def isolation_cycles(table: pd.DataFrame) -> pd.DataFrame:
    """A column for each policy, and a row for each combination of the other axes.

    Each counts in the workload's own region, less the cycles under the policy none. Seeds are
    averaged.
    """
    others = [axis for axis in axes_of(table) if axis not in ("policy", "seed")]
    rows = {}
    for case, runs in table.groupby(others or (lambda _: ""), sort=False):
        own = runs[runs["region"] == default_region(set(runs["region"]))]
        cycles = own.groupby("policy", sort=False)["cycles"].mean()
        rows[case if others else ("",)] = cycles.drop(BASELINE) - cycles[BASELINE]
    return pd.DataFrame(rows).T.rename_axis(index=others or None)


def standings(cycles: pd.DataFrame) -> pd.DataFrame:
    """By policy, the best first: its geometric mean over lazy, and its worst over the best."""
    over_lazy = cycles.div(cycles[REFERENCE], axis=0)
    over_best = cycles.div(cycles.min(axis=1), axis=0)
    columns = {"mean": over_lazy.apply(statistics.geometric_mean), "worst": over_best.max()}
    return pd.DataFrame(columns).sort_values("mean")


def show(cycles: pd.DataFrame) -> None:
    def name(case: object) -> str:
        return " ".join(map(str, case)) if isinstance(case, tuple) else str(case)

    measurable = (cycles > 0).all(axis=1)
    for case in cycles.index[~measurable]:
        problem = f"Left out, since a policy took no longer than none: {name(case)}"
        console.err.print(console.printable(problem))
    if not measurable.any():
        raise InputError("nothing is left to rank. The workloads must spend time entering shreds")

    cycles = cycles[measurable]
    ranked = standings(cycles)
    over_lazy = cycles.div(cycles[REFERENCE], axis=0)[ranked.index]
    console.out.print("Isolation cycles, over lazy's:")
    console.print_table(
        ["", *ranked.index],
        [
            *([name(case), *(f"{x:.3f}" for x in row)] for case, row in over_lazy.iterrows()),
            ["geometric mean", *(f"{x:.3f}" for x in ranked["mean"])],
            ["at worst, over the best", *(f"{x:.3f}" for x in ranked["worst"])],
        ],
    )
