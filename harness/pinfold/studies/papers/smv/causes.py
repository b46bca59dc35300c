# SPDX-License-Identifier: MIT
"""Where the time that views add goes."""

from statistics import geometric_mean

import pandas as pd
from matplotlib.axes import Axes

from pinfold.spec.counters import CAUSES
from pinfold.studies.papers import intervals
from pinfold.studies.papers.claims import Claim, percent
from pinfold.studies.papers.drawing import bars
from pinfold.studies.papers.part import Part
from pinfold.studies.papers.smv import overhead
from pinfold.studies.papers.smv.overhead import BASELINE, FLUSH, TAGGED
from pinfold.studies.papers.smv.workloads import PROGRAMS, WORKLOADS

_COUNTS = ["view_switches", "view_faults", "tlb_misses"]


def _means(rows: pd.DataFrame, mode: str, counters: list[str]) -> pd.DataFrame:
    means = rows[rows["mode"] == mode].groupby("workload")[counters].mean()
    return means.loc[[*WORKLOADS]].astype(float)


def _shares(rows: pd.DataFrame, mode: str) -> pd.DataFrame:
    """Returns what each cause adds, as a share of the baseline's time on all cores."""
    before = _means(rows, BASELINE, CAUSES)
    shares = (_means(rows, mode, CAUSES) - before).div(before.sum(axis=1), axis=0)
    return shares.rename(columns=lambda cause: cause.removesuffix("_cycles"))


def _mean_shares(rows: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({mode: _shares(rows, mode).mean() for mode in (TAGGED, FLUSH)})


def _summary(rows: pd.DataFrame) -> pd.DataFrame:
    shares = pd.concat([_shares(rows, TAGGED), _mean_shares(rows).T.add_prefix("mean, ", axis=0)])
    counts = _means(rows, TAGGED, _COUNTS) - _means(rows, BASELINE, _COUNTS)
    shown = (1 + shares).map(intervals.overhead).join(counts.map("{:+,.0f}".format))
    return shown.fillna("").rename_axis("workload")


def claims(rows: pd.DataFrame) -> list[Claim]:
    tagged, flush = (geometric_mean(overhead.ratios(rows)[mode]) for mode in (TAGGED, FLUSH))
    return [
        Claim(
            "tagged entries cost less than a flush",
            "expected, not measured",
            f"{percent(tagged)} against {percent(flush)}",
            tagged < flush,
            f"With tagged entries in place of a flush: {overhead.added(rows, TAGGED, FLUSH)}",
            excesses=[tagged - flush],
        )
    ]


def _draw(axes: Axes, rows: pd.DataFrame) -> None:
    bars(axes, rows, lambda some: 100 * _mean_shares(some), "{:+.2f}".format)
    axes.axhline(0, color="black", linewidth=0.6)
    axes.set(ylabel="% of time added, as the mean of the workloads")


PART = Part(
    "causes",
    "What views add, by cause",
    "Each cause is a share of the baseline's time on all cores. A workload's row is for tagged "
    "views, and ends with the events that they add.",
    overhead.PART.experiment,
    _summary,
    claims,
    _draw,
    shared_sweep=overhead.PART.name,
    program=PROGRAMS,
)
