# SPDX-License-Identifier: MIT
"""The claims of "Sharing is Caring" follow from the stored runs, and each can turn."""

from pathlib import Path

import pandas as pd
import pytest

from pinfold.reproduce.mvee import PAPER, copies, nginx, video

RESULTS = Path(__file__).parents[2] / "results/mvee"


@pytest.mark.parametrize("part", PAPER.parts, ids=lambda part: part.name)
def test_the_stored_claims_follow_from_the_stored_runs(part):
    stored = pd.read_csv(RESULTS / "claims.csv").query("part == @part.name")
    found = [(claim.ours, claim.holds) for claim in part.claims(part.rows(RESULTS))]
    assert found == list(zip(stored.ours, stored.holds, strict=True))


@pytest.mark.parametrize(
    ("part", "which", "factor", "index"),
    [
        (copies.PART, "series == 'wrapped'", 10, 0),
        (copies.PART, "series == 'wrapped'", 10, 1),
        (copies.PART, "series == 'guarded'", 10, 2),
        (video.PART, "mode == 'fault-based'", 0.001, 0),
        (video.PART, "mode == 'compiled'", 0.65, 1),
        (nginx.PART, "mode == 'wrapped'", 10, 0),
    ],
)
def test_a_claim_turns_with_its_runs(part, which, factor, index):
    rows = part.rows(RESULTS)
    changed = rows.assign(
        cycles=rows.cycles.astype(float).mask(rows.eval(which), rows.cycles * factor)
    )
    assert part.claims(rows)[index].holds != part.claims(changed)[index].holds


def test_the_papers_own_throughputs_would_hold():
    rows = [
        {"mode": mode, "workers": workers, "cycles": 1e6 / nginx.PAPER[workers].get(mode, 1)}
        for mode in nginx.MODES
        for workers in nginx.WORKERS
    ]
    assert all(claim.holds for claim in nginx.claims(pd.DataFrame(rows)))


def test_another_architecture_is_refused(cli):
    done = cli("reproduce", "mvee", "--machine", "cortex-a7")
    assert done.returncode == 2
    assert "cascadelake" in done.stderr
