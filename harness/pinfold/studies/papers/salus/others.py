# SPDX-License-Identifier: MIT
"""Section 5.2: what the kernel's changes cost a program that has no compartment."""

from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes

from pinfold.results import table
from pinfold.results.record import PROGRAM_REGION
from pinfold.spec.experiment import Experiment
from pinfold.studies.papers.claims import Claim, percent
from pinfold.studies.papers.drawing import ratio_bars
from pinfold.studies.papers.part import Part, added_by_cause, product

# The last is mostly page faults, which is where the kernel looks for an entry point.
WORKLOADS = ["compress", "align", "paths", "game", "motion", "frames"]
OURS, WITHOUT = "usual", "no-views"
AT_MOST = 0.004


def _experiment(machine: str, seeds: int) -> Experiment:
    def options(workload: str, kernel: str) -> dict[str, object]:
        config = {} if kernel == OURS else {"kernel_config": kernel}
        args = ["--threads", "1"] if workload == "frames" else []
        return {"workload": workload, "args": args, "policy": "none", "cores": 1, **config}

    return product(machine, seeds, options, workload=WORKLOADS, kernel=[OURS, WITHOUT])


def _whole_programs(folder: Path) -> pd.DataFrame:
    rows = table.load(folder)
    return rows[rows.region == PROGRAM_REGION]


def _ratios(rows: pd.DataFrame, counter: str = "cycles") -> "pd.Series[float]":
    means = rows.pivot_table(counter, "workload", "kernel").loc[WORKLOADS]
    return means[OURS] / means[WITHOUT]


def _summary(rows: pd.DataFrame) -> pd.DataFrame:
    counters = ("cycles", "instructions")
    return pd.DataFrame({name: _ratios(rows, name).map(percent) for name in counters})


def claims(rows: pd.DataFrame) -> list[Claim]:
    ratios = _ratios(rows)
    worst = rows[rows.workload == ratios.idxmax()]
    return [
        Claim(
            f"no other program takes more than {AT_MOST:.1%} longer",
            f"all within {AT_MOST:.1%}",
            f"{percent(ratios.min())} to {percent(ratios.max())} ({ratios.idxmax()})",
            bool(ratios.max() <= 1 + AT_MOST),
            added_by_cause(worst[worst.kernel == WITHOUT], worst[worst.kernel == OURS]),
        )
    ]


def _draw(axes: Axes, rows: pd.DataFrame) -> None:
    ratio_bars(axes, rows, _ratios, decimals=2)
    axes.axhline(100 * AT_MOST, color="0.4", linewidth=0.8, linestyle="--", label="paper: bound")


PART = Part(
    "others",
    "Section 5.2: programs without compartments",
    "These run with the usual kernel and with one that has neither compartments nor "
    "the views beneath them. They are stand-ins for the paper's SPECint.",
    _experiment,
    _summary,
    claims,
    _draw,
    read=_whole_programs,
)
