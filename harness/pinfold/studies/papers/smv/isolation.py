# SPDX-License-Identifier: MIT
"""The built-in experiment `isolation`: one key-holding server under each mechanism."""

import pandas as pd
from matplotlib.axes import Axes

from pinfold.results.ranks import paired_ratio, places
from pinfold.spec.experiment import Experiment, load_experiment
from pinfold.studies.papers.claims import Claim, percent
from pinfold.studies.papers.drawing import ratio_bars
from pinfold.studies.papers.intervals import overhead
from pinfold.studies.papers.part import Part, Program, added_by_cause, product
from pinfold.studies.papers.smv.workloads import WORKLOADS
from pinfold.support import sources

NONE, VIEWS = "none", "views"
# The mechanisms differ by under 1%, and a seed moves the work of a run by up to 2%.
_MORE_SEEDS = 8


def _experiment(machine: str, seeds: int) -> Experiment:
    built_in = load_experiment(sources.experiments()["isolation"])
    points = {labels["isolation"]: point for labels, point in built_in.points}

    def options(isolation: str) -> dict[str, object]:
        return {"workload": points[isolation].workload, "args": points[isolation].args}

    return product(machine, _MORE_SEEDS * seeds if seeds > 1 else 1, options, isolation=[*points])


def _ratios(rows: pd.DataFrame, counter: str = "busy_cycles") -> "pd.Series[float]":
    cycles = rows.groupby("isolation", sort=False)[counter].mean().astype(float)
    return cycles.drop(NONE) / float(cycles[NONE])


def _summary(rows: pd.DataFrame) -> pd.DataFrame:
    busy = rows.pivot_table("busy_cycles", "seed", "isolation", sort=False)
    order = list(busy.mean().sort_values(kind="stable").index)
    found = places(order, lambda better, worse: paired_ratio(busy[better], busy[worse]))
    columns = {
        "busy cycles": busy.mean().map("{:,.0f}".format),
        "over none": _ratios(rows).map(overhead),
        "rank": pd.Series({name: each.rank for name, each in found.items()}),
        "ties with": pd.Series({name: ", ".join(each.ties) for name, each in found.items()}),
        "elapsed, over none": _ratios(rows, "cycles").map(overhead),
    }
    return pd.DataFrame(columns, columns["busy cycles"].index).fillna("")


def claims(rows: pd.DataFrame) -> list[Claim]:
    ours, paper = _ratios(rows, "cycles")[VIEWS], WORKLOADS["server"].paper or 0
    return [
        Claim(
            f"views add at most {paper}% to a server that keeps a key",
            f"+{paper}% for Cherokee",
            percent(ours),
            bool(ours <= 1 + paper / 100),
            added_by_cause(*(rows[rows.isolation == each] for each in (NONE, VIEWS))),
            excesses=[ours - 1 - paper / 100],
        )
    ]


def _draw(axes: Axes, rows: pd.DataFrame) -> None:
    ratio_bars(axes, rows, lambda some: _ratios(some, "cycles"))


PART = Part(
    "isolation",
    "One key-holding server, by mechanism",
    "All run one executable, and all threads have the same kind of stack and heap. The table "
    "ranks by busy cycles, since idle time depends on chance. Two mechanisms tie if the 95% "
    "interval of their ratio holds 1.",
    _experiment,
    _summary,
    claims,
    _draw,
    program=Program.STAND_IN,
)
