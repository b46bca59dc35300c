# SPDX-License-Identifier: MIT
"""Each of the Salus paper's claims can hold and can fail, and then names a cause."""

import pandas as pd
import pytest

from pinfold.spec.counters import METRICS
from pinfold.studies.papers import drawing
from pinfold.studies.papers.claims import judge
from pinfold.studies.papers.salus import PAPER, calls, gunzip, others, tls


def row(cycles, **labels):
    counters = {"cycles": cycles, "instruction_cycles": cycles}
    return dict.fromkeys(METRICS, 1) | counters | {"seed": 1, **labels}


def table2(factor):
    cycles = dict.fromkeys(calls.CALLS, 1e6 * factor) | {"system_call": 1e6}
    return [row(each, region=region, policy="none") for region, each in cycles.items()]


def table3(factor):
    return [
        row(1e6 * (factor if (clients, isolation) == (8, "compartments") else 1), **labels)
        for clients in tls.PAPER
        for isolation in ("none", "compartments", "unsplit")
        for model in tls.MODELS
        for labels in [{"clients": clients, "isolation": isolation, "model": model}]
    ]


def figure3(factors):
    by_size = dict(zip(gunzip.PAPER, factors, strict=True))
    return [
        row(1e6 * factor, kib=kib, region=region)
        for kib in gunzip.SIZES_KIB
        for region, factor in (
            ("plain", 1),
            ("unsplit", 0.9),
            ("compartment", by_size.get(kib, 1.1)),
        )
    ]


def without_compartments(factor):
    return [
        row(
            1e6 * (factor if (name, kernel) == ("sjeng-steps", "usual") else 1),
            workload=name,
            kernel=kernel,
        )
        for name in others.WORKLOADS
        for kernel in ("usual", "no-views")
    ]


# Just inside each bound, and just outside. To lose 12.72% of the requests is to take 14.57% longer.
BOUNDS = {
    "table2": (table2, 7.9, 8.1),
    "table3": (table3, 1.145, 1.146),
    "figure3": (figure3, (1.218, 1.009), (1.22, 1.23)),
    "others": (without_compartments, 1.0039, 1.0041),
}


@pytest.mark.parametrize("part", PAPER.parts, ids=lambda part: part.name)
def test_a_claim_holds_up_to_its_bound(part, tmp_path):
    make, *values = BOUNDS[part.name]
    good, bad = (pd.DataFrame(make(value)) for value in values)

    assert {claim.holds for claim in part.claims(good)} == {True}
    findings = judge(bad, part.claims)
    assert {each.claim.holds for each in findings} == {False}
    assert all("instruction" in each.cause for each in findings)
    assert not part.summary(bad).isna().any(axis=None)
    drawing.save(PAPER.name, part, bad, findings, "", tmp_path)
    assert (tmp_path / f"{part.name}.png").stat().st_size > 1000
