# SPDX-License-Identifier: MIT
"""Programs on the usual kernel, and on one that has neither views nor compartments."""

from collections.abc import Callable, Mapping
from functools import partial

import pandas as pd

from pinfold.spec.experiment import Experiment
from pinfold.studies.papers.intervals import overhead
from pinfold.studies.papers.part import added_by_cause, product

_OURS, _WITHOUT = "usual", "no-views"


def experiment(arguments: Mapping[str, str]) -> Callable[[str, int], Experiment]:
    """`arguments` go by the workload."""

    def options(workload: str, kernel: str) -> dict[str, object]:
        # On several cores, the scheduler's chances would hide so small a difference.
        fixed = {"args": arguments[workload].split(), "policy": "none", "cores": 1}
        return {"workload": workload, "kernel_config": "" if kernel == _OURS else kernel, **fixed}

    return partial(product, options=options, workload=[*arguments], kernel=[_OURS, _WITHOUT])


def ratios(rows: pd.DataFrame, counter: str = "cycles") -> "pd.Series[float]":
    means = rows.pivot_table(counter, "workload", "kernel", sort=False).astype(float)
    return means[_OURS] / means[_WITHOUT]


def summary(
    of: Callable[[pd.DataFrame, str], "pd.Series[float]"], rows: pd.DataFrame
) -> pd.DataFrame:
    columns = {name: of(rows, name).map(overhead) for name in ("cycles", "instructions")}
    return pd.DataFrame(columns).rename_axis("workload")


def cause(rows: pd.DataFrame) -> str:
    return added_by_cause(*(rows[rows.kernel == each] for each in (_WITHOUT, _OURS)))
