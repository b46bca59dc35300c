# SPDX-License-Identifier: MIT
"""The intervals in a paper's summaries, and the claims that the seeds cannot decide."""

import pandas as pd
import pytest

from pinfold.spec.counters import METRICS
from pinfold.studies.papers.claims import judge
from pinfold.studies.papers.salus import others
from pinfold.studies.papers.smv import isolation


def rows_of(axes, cycles):
    return pd.DataFrame(
        dict.fromkeys(METRICS, 1) | dict(zip(axes, case, strict=True), seed=seed, cycles=count)
        for case, counts in cycles.items()
        for seed, count in enumerate(counts, 1)
    )


def test_a_summary_gives_intervals_and_ties():
    cycles = {("none",): [100] * 3, ("views",): [99, 101, 103], ("shreds",): [119, 120, 121]}
    rows = rows_of(["isolation"], cycles)
    rows = rows.assign(busy_cycles=rows.cycles, cycles=100)

    assert isolation.PART.table(rows).to_dict("split")["data"] == [
        ["none", "100", "", 1, "views", ""],
        ["views", "101", "+1.00% ± 4.97% (tie)", 1, "none", "+0.00%"],
        ["shreds", "120", "+20.00% ± 2.48%", 3, "", "+0.00%"],
    ]
    assert list(isolation.PART.table(rows[rows.seed == 1])["over none"]) == [
        "",
        "-1.00%",
        "+19.00%",
    ]


@pytest.mark.parametrize(
    ("a", "b", "outcome"),
    [
        ([1030, 980, 1020], [980, 1030, 990], "UNDECIDED"),
        ([1030, 1031, 1029], [980, 1030, 990], "DOES NOT HOLD"),
        ([1000, 1001, 1000], [999, 1000, 1000], "holds"),
    ],
)
def test_the_worst_of_several_noisy_values_refutes_nothing(a, b, outcome):
    cycles = {("a", "usual"): a, ("b", "usual"): b}
    cycles |= {(name, "no-views"): [1000] * 3 for name in "ab"}
    (finding,) = judge(rows_of(["workload", "kernel"], cycles), others.claims)
    assert finding.outcome == outcome
