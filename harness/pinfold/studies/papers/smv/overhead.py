# SPDX-License-Identifier: MIT
"""Figure 6 and the servers: the time that views add."""

from dataclasses import replace
from statistics import geometric_mean

import pandas as pd
from matplotlib.axes import Axes

from pinfold.spec.counters import PRIVACY
from pinfold.spec.experiment import Experiment
from pinfold.studies.papers.claims import Claim, percent
from pinfold.studies.papers.drawing import ratio_bars
from pinfold.studies.papers.intervals import overhead
from pinfold.studies.papers.part import Part, added_by_cause, product
from pinfold.studies.papers.smv.workloads import COMPUTING, PROGRAMS, WORKLOADS

# In percent: the geometric mean of Figure 6's time ratios. The paper's headline of 2.07% is that of
# its twelve percentages.
PARSEC_MEAN_OF_RATIOS = 3.04
# The first three run one executable, and differ only in --view-switch. The last has no library.
BASELINE, TAGGED, FLUSH, LIBC = MODES = ["baseline", "tagged", "flush", "libc alone"]


def options(workload: str, mode: str) -> dict[str, object]:
    each = WORKLOADS[workload]
    plain: dict[str, object] = {"workload": workload, "args": each.args.split()}
    if mode == LIBC:
        return plain
    automatic = {} if each.calls_library else {"thread_views": "on"}
    switch = "none" if mode == BASELINE else mode
    return {**plain, **automatic, "share": each.share, "view_switch": switch}


def _experiment(machine: str, seeds: int) -> Experiment:
    whole = product(machine, seeds, options, workload=[*WORKLOADS], mode=MODES)
    possible = [
        (labels, point)
        for labels, point in whole.points
        if not (labels["mode"] == LIBC and WORKLOADS[point.workload].calls_library)
    ]
    return replace(whole, points=possible)


def ratios(rows: pd.DataFrame) -> pd.DataFrame:
    """Returns the mean cycles over the baseline's, by workload and mode."""
    cycles = rows.pivot_table("cycles", "workload", "mode").loc[[*WORKLOADS]].astype(float)
    return cycles.div(cycles[BASELINE], axis=0)[[TAGGED, FLUSH, LIBC]]


def added(rows: pd.DataFrame, mode: str, baseline: str = BASELINE) -> str:
    return added_by_cause(*(rows[rows["mode"] == each] for each in (baseline, mode)))


def _summary(rows: pd.DataFrame) -> pd.DataFrame:
    found = ratios(rows)
    papers = {name: each.paper for name, each in WORKLOADS.items() if each.paper}
    means = found[[TAGGED, FLUSH]].apply(geometric_mean).to_frame("geometric mean").T
    columns = {
        "kept private": rows[rows["mode"] == TAGGED].groupby("workload")[PRIVACY].first(),
        "paper": pd.Series(papers | {means.index[0]: PARSEC_MEAN_OF_RATIOS}).map("+{}%".format),
        **{str(mode): each.map(overhead) for mode, each in pd.concat([found, means]).items()},
    }
    return pd.DataFrame(columns, [*WORKLOADS, *means.index]).fillna("").rename_axis("workload")


def claims(rows: pd.DataFrame) -> list[Claim]:
    found = ratios(rows)
    servers = found[FLUSH][[name for name, each in WORKLOADS.items() if each.server]]
    serving, computing = map(geometric_mean, (servers, found[FLUSH][COMPUTING]))
    return [
        Claim(
            "servers pay less than programs that compute",
            "+0.81% < +3.04%",
            f"{percent(serving)} against {percent(computing)}",
            serving < computing,
            "Our clients run in the same guest, so no network hides a server's time. "
            + added(rows[rows.workload.isin(servers.index)], FLUSH),
            excesses=[serving - computing],
        ),
    ]


def _draw(axes: Axes, rows: pd.DataFrame) -> None:
    ratio_bars(axes, rows, lambda some: ratios(some)[[TAGGED, FLUSH]])


PART = Part(
    "overhead",
    "Figure 6 and the servers: time added by views",
    "The baseline is the same executable, with the same allocator and stacks. The paper flushes at "
    "each switch, and its mean is of PARSEC alone. Its baseline is the unchanged program, which "
    f"is our {LIBC!r}.",
    _experiment,
    _summary,
    claims,
    _draw,
    program=PROGRAMS,
)
