# SPDX-License-Identifier: MIT
"""Figure 5's headline: the throughput that nginx keeps with one worker, with enough seeds."""

from dataclasses import replace

import pandas as pd
from matplotlib.axes import Axes

from pinfold.spec.experiment import Experiment
from pinfold.studies.papers.claims import Claim
from pinfold.studies.papers.drawing import bars
from pinfold.studies.papers.intervals import shown_as
from pinfold.studies.papers.mvee.modes import NATIVE, WRAPPED
from pinfold.studies.papers.mvee.servers import NGINX
from pinfold.studies.papers.part import Part, Program, product

# Our own bound.
AT_LEAST = 0.6
# The share lies so near that bound that three seeds cannot decide it.
_MORE_SEEDS = 8
_SERVER = replace(NGINX, baselines={WRAPPED: NATIVE})


def _experiment(machine: str, seeds: int) -> Experiment:
    more = _MORE_SEEDS * seeds if seeds > 1 else 1
    return product(machine, more, _SERVER.options, mode=_SERVER.modes, workers=[1])


def _shares(rows: pd.DataFrame) -> pd.DataFrame:
    return _SERVER.shares(rows).set_axis(["throughput"], axis=1)


def _summary(rows: pd.DataFrame) -> pd.DataFrame:
    cycles = _SERVER.cycles(rows)[1].round().astype(int).rename("cycles")
    shares = _shares(rows).map(shown_as(".1%"))
    return pd.concat([cycles, shares], axis=1).fillna("").rename_axis("mode")


def claims(rows: pd.DataFrame) -> list[Claim]:
    share = _shares(rows).throughput[WRAPPED]
    return [
        Claim(
            f"with one worker, nginx keeps at least {AT_LEAST:.0%} of its native throughput",
            f"{NGINX.published[WRAPPED][0]:.0%}",
            f"{share:.1%}",
            bool(share >= AT_LEAST),
            NGINX.cause,
            excesses=[AT_LEAST - share],
        )
    ]


def _draw(axes: Axes, rows: pd.DataFrame) -> None:
    bars(axes, rows, lambda some: 100 * _shares(some), "{:.1f}".format)
    axes.set(ylabel="throughput, in percent of native")


PART = Part(
    "nginx",
    "nginx with one worker",
    "These are two points of the part figure5, with more seeds.",
    _experiment,
    _summary,
    claims,
    _draw,
    program=Program.PAPERS,
)
