# SPDX-License-Identifier: MIT
"""What the kernel's hooks cost a program that has no views."""

from functools import partial
from pathlib import Path
from statistics import geometric_mean

import pandas as pd
from matplotlib.axes import Axes

from pinfold.studies.papers import kernels
from pinfold.studies.papers.claims import Claim, percent
from pinfold.studies.papers.drawing import ratio_bars
from pinfold.studies.papers.part import Part, Program
from pinfold.studies.papers.runs import own_regions
from pinfold.studies.papers.smv.workloads import COMPUTING, PROGRAMS, WORKLOADS

# A region of micro that does nothing but switch threads, and so is the hooks' worst case.
SWITCHES = "switch_thread"
# Our own bound.
AT_MOST = 0.004


def _read(folder: Path) -> pd.DataFrame:
    rows = own_regions(folder)
    return rows[rows.workload.isin(COMPUTING) | (rows.region == SWITCHES)]


def _ratios(rows: pd.DataFrame, counter: str = "cycles") -> "pd.Series[float]":
    found = kernels.ratios(rows, counter)
    found["geometric mean"] = geometric_mean(found)
    return found


def claims(rows: pd.DataFrame) -> list[Claim]:
    mean = _ratios(rows).iloc[-1]
    return [
        Claim(
            f"a program without views pays at most {AT_MOST:.1%}",
            "not measured",
            percent(mean),
            bool(mean <= 1 + AT_MOST),
            kernels.cause(rows),
            excesses=[mean - 1 - AT_MOST],
        )
    ]


def _draw(axes: Axes, rows: pd.DataFrame) -> None:
    ratio_bars(axes, rows, _ratios, decimals=2)


PART = Part(
    "unused",
    "Programs without views",
    "These run with the usual kernel and with one that has no views. Of micro, only the switches "
    "between two threads are counted.",
    kernels.experiment({name: WORKLOADS[name].args for name in COMPUTING} | {"micro": ""}),
    partial(kernels.summary, _ratios),
    claims,
    _draw,
    read=_read,
    program={**PROGRAMS, "micro": Program.STAND_IN},
)
