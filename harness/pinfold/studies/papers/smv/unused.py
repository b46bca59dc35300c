# SPDX-License-Identifier: MIT
"""What the kernel's hooks cost a program that has no views."""

from pathlib import Path
from statistics import geometric_mean

import pandas as pd
from matplotlib.axes import Axes

from pinfold.spec.experiment import Experiment
from pinfold.studies.papers.claims import Claim, percent
from pinfold.studies.papers.drawing import ratio_bars
from pinfold.studies.papers.part import Part, added_by_cause, product
from pinfold.studies.papers.runs import own_regions
from pinfold.studies.papers.smv.workloads import WORKLOADS

ORDINARY = [name for name, each in WORKLOADS.items() if not (each.server or each.calls_library)]
# A region of micro that does nothing but switch threads, and so is the hooks' worst case.
SWITCHES = "switch_thread"
NAMES = [*ORDINARY, "micro"]
OURS, WITHOUT = "usual", "no-views"
# Our own bound.
AT_MOST = 0.004


def _experiment(machine: str, seeds: int) -> Experiment:
    def options(workload: str, kernel: str) -> dict[str, object]:
        config = {} if kernel == OURS else {"kernel_config": kernel}
        args = WORKLOADS[workload].args.split() if workload in ORDINARY else []
        # On several cores, the scheduler's chances would hide so small a difference.
        return {"workload": workload, "args": args, "policy": "none", "cores": 1, **config}

    return product(machine, seeds, options, workload=NAMES, kernel=[OURS, WITHOUT])


def _read(folder: Path) -> pd.DataFrame:
    rows = own_regions(folder)
    return rows[rows.workload.isin(ORDINARY) | (rows.region == SWITCHES)]


def _ratios(rows: pd.DataFrame, counter: str = "cycles") -> "pd.Series[float]":
    means = rows.pivot_table(counter, "workload", "kernel").loc[NAMES].astype(float)
    found: pd.Series[float] = means[OURS] / means[WITHOUT]
    found["geometric mean"] = geometric_mean(found)
    return found


def _summary(rows: pd.DataFrame) -> pd.DataFrame:
    columns = {name: _ratios(rows, name).map(percent) for name in ("cycles", "instructions")}
    return pd.DataFrame(columns).rename_axis("workload")


def claims(rows: pd.DataFrame) -> list[Claim]:
    mean = _ratios(rows).iloc[-1]
    return [
        Claim(
            f"a program without views pays at most {AT_MOST:.1%}",
            "not measured",
            percent(mean),
            bool(mean <= 1 + AT_MOST),
            added_by_cause(*(rows[rows.kernel == each] for each in (WITHOUT, OURS))),
        )
    ]


def _draw(axes: Axes, rows: pd.DataFrame) -> None:
    ratio_bars(axes, rows, _ratios, decimals=2)


PART = Part(
    "unused",
    "Programs without views",
    "These run with the usual kernel and with one that has no views. Of micro, only the switches "
    "between two threads are counted.",
    _experiment,
    _summary,
    claims,
    _draw,
    read=_read,
)
