# SPDX-License-Identifier: MIT
"""The paper's headline: the mean time that views add to real programs, with enough seeds."""

from statistics import geometric_mean

import pandas as pd
from matplotlib.axes import Axes

from pinfold.spec.experiment import Experiment
from pinfold.studies.papers.claims import Claim, percent
from pinfold.studies.papers.drawing import ratio_bars
from pinfold.studies.papers.intervals import overhead
from pinfold.studies.papers.part import Part, Program, product
from pinfold.studies.papers.smv.overhead import (
    BASELINE,
    PARSEC_MEAN_OF_RATIOS,
    TAGGED,
    added,
    options,
)
from pinfold.studies.papers.smv.workloads import PROGRAMS

REAL = [name for name, program in PROGRAMS.items() if program is not Program.STAND_IN]
# Our own bound.
AT_MOST = 0.02
# With the other parts' four seeds, the mean's interval is wider than the bound.
_MORE_SEEDS = 8


def _experiment(machine: str, seeds: int) -> Experiment:
    more = _MORE_SEEDS * seeds if seeds > 1 else 1
    return product(machine, more, options, workload=REAL, mode=[BASELINE, TAGGED])


def _ratios(rows: pd.DataFrame, counter: str = "cycles") -> "pd.Series[float]":
    means = rows.pivot_table(counter, "workload", "mode").loc[REAL].astype(float)
    found = means[TAGGED] / means[BASELINE]
    found["geometric mean"] = geometric_mean(found)
    return found


def _summary(rows: pd.DataFrame) -> pd.DataFrame:
    counters = {"time": "cycles", "busy cycles": "busy_cycles"}
    return pd.DataFrame({name: _ratios(rows, of).map(overhead) for name, of in counters.items()})


def claims(rows: pd.DataFrame) -> list[Claim]:
    mean = _ratios(rows).iloc[-1]
    return [
        Claim(
            f"tagged views add at most {AT_MOST:.0%} to the real programs",
            f"+{PARSEC_MEAN_OF_RATIOS}%",
            percent(mean),
            bool(mean <= 1 + AT_MOST),
            added(rows, TAGGED),
            excesses=[mean - 1 - AT_MOST],
        )
    ]


def _draw(axes: Axes, rows: pd.DataFrame) -> None:
    ratio_bars(axes, rows, _ratios)


PART = Part(
    "mean",
    "The mean time that views add to real programs",
    "These are the real programs of the part overhead, with tagged views and more seeds.",
    _experiment,
    _summary,
    claims,
    _draw,
    program=PROGRAMS,
)
