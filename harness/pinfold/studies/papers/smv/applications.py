# SPDX-License-Identifier: MIT
"""Sections 5.6 and 5.7: Apache httpd by the size of its file, and Firefox's JavaScript engine."""

from dataclasses import dataclass
from statistics import geometric_mean

import pandas as pd
from matplotlib.axes import Axes

from pinfold.spec.counters import PRIVACY
from pinfold.spec.experiment import Experiment
from pinfold.studies.papers.claims import Claim, percent
from pinfold.studies.papers.drawing import ratio_bars
from pinfold.studies.papers.intervals import overhead
from pinfold.studies.papers.part import Part, Program, product
from pinfold.studies.papers.smv.overhead import BASELINE, FLUSH, TAGGED, added

_MEAN = "geometric mean"


@dataclass(frozen=True)
class _Application:
    workload: str
    # The axis. For each of its values, the workload's arguments and what its threads must share.
    axis: str
    loads: dict[str, tuple[str, str]]
    # The paper's mean, in percent.
    paper: float

    def experiment(self, machine: str, seeds: int) -> Experiment:
        def options(mode: str, **load: str) -> dict[str, object]:
            arguments, share = self.loads[load[self.axis]]
            return {
                "workload": self.workload,
                "args": arguments.split(),
                "thread_views": "on",
                "share": share,
                "view_switch": "none" if mode == BASELINE else mode,
                "memory": "512M",
                "timeout": 900,
            }

        axes = {self.axis: [*self.loads], "mode": [BASELINE, TAGGED, FLUSH]}
        return product(machine, seeds, options, **axes)

    def _ratios(self, rows: pd.DataFrame, counter: str = "cycles") -> pd.DataFrame:
        totals = rows.pivot_table(counter, self.axis, "mode").loc[[*self.loads]].astype(float)
        ratios = totals[[TAGGED, FLUSH]].div(totals[BASELINE], axis=0)
        ratios.loc[_MEAN] = ratios.apply(geometric_mean)
        return ratios

    def summary(self, rows: pd.DataFrame) -> pd.DataFrame:
        elapsed = self._ratios(rows).map(overhead)
        busy = self._ratios(rows, "busy_cycles").map(overhead).add_suffix(": busy cycles")
        private = rows[rows["mode"] == TAGGED].groupby(self.axis)[PRIVACY].first()
        table = pd.concat([elapsed, busy], axis=1).rename_axis(self.axis)
        table.insert(0, "kept private", private.reindex(table.index).fillna(""))
        return table

    def claims(self, rows: pd.DataFrame) -> list[Claim]:
        mean = self._ratios(rows)[TAGGED][_MEAN]
        return [
            Claim(
                f"tagged views add at most {self.paper}% to {self.workload}",
                f"+{self.paper}%",
                percent(mean),
                bool(mean <= 1 + self.paper / 100),
                added(rows, TAGGED),
                excesses=[mean - 1 - self.paper / 100],
            )
        ]

    def draw(self, axes: Axes, rows: pd.DataFrame) -> None:
        ratio_bars(axes, rows, self._ratios)
        axes.set(xlabel=self.axis)

    def part(self, name: str, title: str, note: str, program: Program) -> Part:
        functions = self.experiment, self.summary, self.claims, self.draw
        return Part(name, title, note, *functions, program=program)


# Larger files get fewer requests, so that no point takes the host long.
_REQUESTS = {"8K": 400, "100K": 200, "1M": 40, "10M": 8}

APACHE = _Application(
    "httpd",
    "file",
    {
        size: (f"--pools private --size {size} --requests {n}", "main")
        for size, n in _REQUESTS.items()
    },
    0.93,
).part(
    "apache",
    "Section 5.6: Apache httpd, by the size of its file",
    "Each worker has a view, with a private heap and stack. As in the paper there are four "
    "clients, but ours run in the same guest. The paper's files have from 10 MB to 1 GB.",
    Program.PAPERS,
)

BROWSER = _Application(
    "spidermonkey",
    "scripts",
    {
        "the main thread": ("--workers 0 --rounds 10", "main,heaps"),
        "four workers": ("--workers 4 --rounds 10", "main,heaps,stacks"),
    },
    1.89,
).part(
    "browser",
    "Figure 8: SpiderMonkey, with a view for each thread",
    "The engine is Debian's, without the browser around it, and the scripts are ours. As in the "
    "paper it has eight helper threads. The paper runs its benchmarks on the main thread. Workers "
    "have views too, but must share their stacks, on which the helpers find their tasks.",
    Program.STAND_IN,
)
