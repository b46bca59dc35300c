# SPDX-License-Identifier: MIT
"""The built-in experiment `isolation`: one key-holding server under each mechanism."""

import pandas as pd
from matplotlib.axes import Axes

from pinfold.spec.experiment import Experiment, load_experiment
from pinfold.studies.papers.claims import Claim, percent
from pinfold.studies.papers.drawing import ratio_bars
from pinfold.studies.papers.part import Part, added_by_cause, product
from pinfold.studies.papers.smv.workloads import WORKLOADS
from pinfold.support import sources

NONE, VIEWS = "none", "views"


def _experiment(machine: str, seeds: int) -> Experiment:
    built_in = load_experiment(sources.experiments()["isolation"])
    points = {labels["isolation"]: point for labels, point in built_in.points}

    def options(isolation: str) -> dict[str, object]:
        return {"workload": points[isolation].workload, "args": points[isolation].args}

    return product(machine, seeds, options, isolation=[*points])


def _ratios(rows: pd.DataFrame) -> "pd.Series[float]":
    cycles = rows.groupby("isolation", sort=False).cycles.mean().astype(float)
    return cycles.drop(NONE) / float(cycles[NONE])


def _summary(rows: pd.DataFrame) -> pd.DataFrame:
    cycles = rows.groupby("isolation", sort=False).cycles
    columns = {
        "cycles": cycles.mean().map("{:,.0f}".format),
        "over none": _ratios(rows).map(percent),
        "spread": ((cycles.max() - cycles.min()) / cycles.mean()).map("{:.1%}".format),
    }
    return pd.DataFrame(columns, columns["cycles"].index).fillna("")


def claims(rows: pd.DataFrame) -> list[Claim]:
    ours, paper = _ratios(rows)[VIEWS], WORKLOADS["server"].paper or 0
    return [
        Claim(
            f"views add at most {paper}% to a server that keeps a key",
            f"+{paper}% for Cherokee",
            percent(ours),
            bool(ours <= 1 + paper / 100),
            added_by_cause(*(rows[rows.isolation == each] for each in (NONE, VIEWS))),
        )
    ]


def _draw(axes: Axes, rows: pd.DataFrame) -> None:
    ratio_bars(axes, rows, _ratios)


PART = Part(
    "isolation",
    "One key-holding server, by mechanism",
    "All run one executable, and all threads have the same kind of stack and heap. The spread is "
    "between the seeds: a smaller difference does not rank two mechanisms.",
    _experiment,
    _summary,
    claims,
    _draw,
)
