# SPDX-License-Identifier: MIT
"""The Shreds paper's claims, judged on made-up tables; and the reference results."""

from pathlib import Path

import pandas as pd
import pytest

from pinfold.spec.counters import METRICS
from pinfold.studies.papers import drawing, shreds
from pinfold.studies.papers.claims import judge, show_findings
from pinfold.studies.papers.paper import CLAIMS_FILE
from pinfold.studies.papers.part import REPEATS
from pinfold.studies.papers.shreds import calls, lazy, switches

ROOT = Path(__file__).parents[2]


def row(cycles, *, region="kernel", policy="lazy", workload="w", seed=1, **counts):
    """From the figures for one operation."""
    counters = dict.fromkeys(METRICS, 0) | {"cycles": cycles, **counts}
    labels = {"workload": workload, "policy": policy, "seed": seed, "region": region}
    return labels | {name: value * REPEATS for name, value in counters.items()}


def switch_rows(shred, seed=1, **counts):
    """A thread's takes 100 cycles and a process's 200. Only lazy's way out is to be judged."""
    return [
        row(shred, region="shred_away", seed=seed, **{"rights_writes": 2, **counts}),
        row(100, region="thread_away", seed=seed, rights_writes=1),
        row(200, region="process_away", seed=seed, rights_writes=1),
        row(9000, region="shred_back", seed=seed),
        row(9000, region="shred_away", seed=seed, policy="eager", retags=1),
    ]


def holding(module, rows):
    return [claim.holds for claim in module.claims(pd.DataFrame(rows))]


@pytest.mark.parametrize(
    ("shred", "counts", "holds"),
    [
        (110, {}, [True, True, True, True]),
        (100, {}, [False, True, True, True]),
        (160, {}, [True, True, False, True]),
        (210, {}, [True, False, False, True]),
        (110, {"rights_writes": 3}, [True, True, True, False]),
        (110, {"retags": 1}, [True, True, True, False]),
        (110, {"tlb_invalidations": 1}, [True, True, True, False]),
    ],
)
def test_the_claims_on_switches(shred, counts, holds):
    assert holding(switches, switch_rows(shred, **counts)) == holds


@pytest.mark.parametrize(
    ("enter", "alloc", "holds"),
    [(99, 51, [True, True]), (101, 51, [False, True]), (99, 49, [True, False])],
)
def test_the_claims_on_calls(enter, alloc, holds):
    cycles = {"enter": enter, "clone": 100, "alloc": alloc, "mmap": 50, "first_alloc": 500}
    cycles |= {"getpid": 1, "first_access": 7, "exit": 7}
    rows = [row(each, region=name) for name, each in cycles.items()]

    assert holding(calls, rows) == holds
    assert "500 cycles, 10.0 times" in calls.claims(pd.DataFrame(rows))[1].cause


@pytest.mark.parametrize(
    ("eager_adds", "lazy_adds", "holds"),
    [
        ([24] * 5, [9, 9, 9, 9, 30], [True, True, True]),
        ([24] * 5, [9, 9, 9, 11, 11], [False, True, True]),
        ([20, 20, 20, 20, 50], [9] * 5, [True, False, True]),
        ([17] * 5, [9] * 5, [True, True, False]),
        ([0] * 5, [0] * 5, [True, True, False]),
    ],
)
def test_the_claims_on_lazy_adjustment(eager_adds, lazy_adds, holds):
    """In thousandths, and the programs' lengths differ."""
    rows = [
        row((1000 + added) * 10**index, workload=name, policy=policy)
        for policy, adds in {"none": [0] * 5, "eager": eager_adds, "lazy": lazy_adds}.items()
        for index, (name, added) in enumerate(zip(lazy.IN_SPEC, adds, strict=True))
    ]
    assert holding(lazy, rows) == holds


def test_a_claim_is_judged_on_the_mean_and_counted_by_seed(capsys):
    rows = switch_rows(110) + switch_rows(120, seed=2) + switch_rows(400, seed=3)
    dearer, cheaper, *_ = findings = judge(pd.DataFrame(rows), switches.claims)

    assert (dearer.outcome, dearer.seeds, dearer.cause) == ("holds", "3 of 3", "")
    assert (cheaper.outcome, cheaper.seeds) == ("UNDECIDED", "2 of 3")
    assert cheaper.claim.ours == "210 against 200 cycles"
    show_findings(findings)
    assert "cannot decide" in capsys.readouterr().out

    slow = judge(pd.DataFrame(switch_rows(300) + switch_rows(400, seed=2)), switches.claims)
    assert (slow[1].outcome, slow[1].seeds) == ("DOES NOT HOLD", "0 of 2")
    show_findings(slow)
    assert capsys.readouterr().out.count(f"Why not: {slow[1].cause}") == 1


@pytest.mark.parametrize(
    ("results", "parts", "page"),
    [
        ("shreds/cortex-a7", shreds.WORKLOAD_PARTS, "results/shred-costs.md"),
        ("shreds/cascadelake", shreds.WORKLOAD_PARTS, "results/shred-costs.md"),
        ("applications/cortex-a7", shreds.APPLICATION_PARTS, "results/applications.md"),
        ("applications/cascadelake", shreds.APPLICATION_PARTS, "results/applications.md"),
    ],
)
def test_the_manual_and_the_stored_claims_follow_from_the_stored_tables(results, parts, page):
    folder = ROOT / "results" / results
    stored = pd.read_csv(folder / CLAIMS_FILE)
    claims = [c for part in parts for c in part.claims(part.rows(folder))]
    manual = (ROOT / "docs" / page).read_text()

    assert [(c.ours, c.holds) for c in claims] == list(zip(stored.ours, stored.holds, strict=True))
    assert [c.ours for c in claims if c.ours not in manual] == []


@pytest.mark.parametrize("part", shreds.PARTS, ids=lambda part: part.name)
def test_a_figure_says_what_the_paper_claims(part, tmp_path, monkeypatch):
    texts = []
    draw_text = "matplotlib.backends.backend_agg.RendererAgg.draw_text"
    monkeypatch.setattr(draw_text, lambda _, gc, x, y, text, *rest, **more: texts.append(text))
    results = "shreds" if part in shreds.WORKLOAD_PARTS else "applications"
    rows = part.rows(ROOT / "results" / results / "cortex-a7")
    findings = judge(rows, part.claims)
    drawing.save("Shreds", part, rows, findings, "A machine.", tmp_path)

    assert all({f"Paper: {f.claim.paper}", f"Ours: {f.claim.ours}"} <= set(texts) for f in findings)
    assert not any("$" in text for text in texts)
    assert (tmp_path / f"{part.name}.pdf").read_bytes().startswith(b"%PDF")
