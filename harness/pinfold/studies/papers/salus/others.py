# SPDX-License-Identifier: MIT
"""Section 5.2: what the kernel's changes cost a program that has no compartment."""

from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes

from pinfold.results import table
from pinfold.results.record import PROGRAM_REGION
from pinfold.studies.papers import kernels
from pinfold.studies.papers.claims import Claim, percent
from pinfold.studies.papers.drawing import ratio_bars
from pinfold.studies.papers.part import Part, Program
from pinfold.studies.papers.spec_programs import IN_SPEC, STEPS

WORKLOADS = dict.fromkeys(IN_SPEC, f"--steps {STEPS}")
# This is mostly page faults, which is where the kernel looks for an entry point.
WORKLOADS["frames"] = "--threads 1"
AT_MOST = 0.004


def _whole_programs(folder: Path) -> pd.DataFrame:
    rows = table.load(folder)
    return rows[rows.region == PROGRAM_REGION]


def claims(rows: pd.DataFrame) -> list[Claim]:
    ratios = kernels.ratios(rows)
    return [
        Claim(
            f"no other program takes more than {AT_MOST:.1%} longer",
            f"all within {AT_MOST:.1%}",
            f"{percent(ratios.min())} to {percent(ratios.max())} ({ratios.idxmax()})",
            bool(ratios.max() <= 1 + AT_MOST),
            kernels.cause(rows[rows.workload == ratios.idxmax()]),
            excesses=list(ratios.sort_index() - (1 + AT_MOST)),
        )
    ]


def _draw(axes: Axes, rows: pd.DataFrame) -> None:
    ratio_bars(axes, rows, kernels.ratios, decimals=2)
    axes.axhline(100 * AT_MOST, color="0.4", linewidth=0.8, linestyle="--", label="paper: bound")


PART = Part(
    "others",
    "Section 5.2: programs without compartments",
    "These run with the usual kernel and with one that has neither compartments nor "
    "the views beneath them. The paper ran all of SPECint 2006.",
    kernels.experiment(WORKLOADS),
    partial(kernels.summary, kernels.ratios),
    claims,
    _draw,
    read=_whole_programs,
    program={**IN_SPEC, "frames": Program.STAND_IN},
)
