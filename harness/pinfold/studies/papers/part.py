# SPDX-License-Identifier: MIT
"""What it takes to reproduce one of the paper's figures."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes

from pinfold.spec.counters import CAUSES, METRICS
from pinfold.spec.experiment import Experiment, Value
from pinfold.spec.point import Point
from pinfold.studies.papers.claims import Claim, percent
from pinfold.studies.papers.intervals import with_intervals
from pinfold.studies.papers.runs import own_regions

# Operations in each region of a micro-benchmark.
REPEATS = 200


class Program(StrEnum):
    """What we run, beside what the paper ran. Another version of its program counts as that."""

    PAPERS = "the paper's program"
    REAL = "another real program"
    STAND_IN = "a stand-in"


@dataclass(frozen=True)
class Part:
    # Of its figure's files, and by default of its sweep's folder.
    name: str
    title: str
    # How ours differs from the paper's, and what cannot be read from that.
    note: str
    # From a machine and a number of seeds.
    experiment: Callable[[str, int], Experiment]
    # These take the sweep's rows, for one seed or several. A summary's ratios are Ratio objects.
    summary: Callable[[pd.DataFrame], pd.DataFrame]
    claims: Callable[[pd.DataFrame], list[Claim]]
    draw: Callable[[Axes, pd.DataFrame], None]
    # The folder of a sweep that several parts share.
    shared_sweep: str | None = None
    # From the sweep's folder.
    read: Callable[[Path], pd.DataFrame] = own_regions
    # Of all of the summary's rows, or of each that names a workload.
    program: Program | Mapping[str, Program] = field(kw_only=True)

    @property
    def sweep(self) -> str:
        return self.shared_sweep or self.name

    def rows(self, folder: Path) -> pd.DataFrame:
        return self.read(folder / self.sweep)

    def table(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the summary as it is shown, with the interval of each ratio."""
        shown = with_intervals(self.summary, rows).reset_index()
        if not isinstance(self.program, Program):
            shown.insert(1, "it is", [str(self.program.get(n, "")) for n in shown.iloc[:, 0]])
        return shown


def product(
    machine: str, seeds: int, options: Callable[..., dict[str, object]], **axes: Sequence[Value]
) -> Experiment:
    """Every combination for every seed. `options` takes a value of each axis, by name."""
    points = []
    for *values, seed in itertools.product(*axes.values(), range(1, seeds + 1)):
        labels = dict(zip(axes, values, strict=True))
        point = Point.parse({"machine": machine, "seed": seed, **options(**labels)})
        points.append((labels | {"seed": seed}, point))
    return Experiment(None, [*axes, "seed"], points)


def grid(
    workloads: Sequence[str], option: str, policies: Sequence[str], repeats: int = REPEATS
) -> Callable[[str, int], Experiment]:
    """Each workload under each policy, with `repeats` as the value of `option`."""

    def options(**axes: Value) -> dict[str, object]:
        return {**axes, "args": [option, str(repeats)]}

    return partial(product, options=options, workload=workloads, policy=policies)


def per_repeat(
    rows: pd.DataFrame, policy: str, by: str = "region", repeats: int = REPEATS
) -> pd.DataFrame:
    """The counters of one operation or shred, as the mean of the seeds."""
    counters = [name for name in METRICS if name in rows]
    return rows[rows.policy == policy].groupby(by)[counters].mean() / repeats


def added_by_cause(baseline: pd.DataFrame, rows: pd.DataFrame) -> str:
    """A sentence with the three largest causes, as shares of the baseline's time on all cores."""
    before = baseline[CAUSES].astype(float).mean()
    added = (rows[CAUSES].astype(float).mean() - before) / before.sum()
    parts = (
        f"{str(cause).removesuffix('_cycles')} {percent(1 + share)}"
        for cause, share in added.nlargest(3).items()
    )
    return f"Added cycles, by cause: {', '.join(parts)}."
