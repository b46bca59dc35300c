# SPDX-License-Identifier: MIT
"""The harness's side of memory views, without a guest."""

import struct

import pandas as pd
import pytest

from pinfold.results.channel import parse_channel
from pinfold.spec import baseline
from pinfold.spec.counters import METRICS
from pinfold.spec.point import Point
from pinfold.studies.conformance.selftests import compare_selftests
from pinfold.studies.papers import drawing, smv
from pinfold.studies.papers.claims import judge
from pinfold.support.errors import InputError


@pytest.mark.parametrize("typed", ["main,heaps", "Heaps, MAIN", "heaps+main", " main heaps main;"])
def test_a_list_to_share_has_one_spelling(typed):
    assert Point.parse({"workload": "empty", "share": typed}).share == "main,heaps"


@pytest.mark.parametrize(
    ("typed", "cause"),
    [("", "must be none"), ("none,main", "must be none"), ("heap", "heaps"), ("malloc", "main")],
)
def test_a_bad_list_to_share_is_refused(typed, cause):
    with pytest.raises(InputError, match=f"share.*{cause}"):
        Point.parse({"workload": "empty", "share": typed})


@pytest.mark.parametrize(
    ("said", "private"),
    [
        (b"", None),
        (b"\n", []),
        (b"stacks heaps =cmd\n", ["heaps", "stacks"]),
        (b"main heaps \nheaps stacks \nsta", ["heaps"]),
    ],
)
def test_private_is_what_every_process_kept_so(said, private):
    assert parse_channel(struct.pack("<cH", b"p", len(said)) + said).private == private


@pytest.mark.parametrize(
    ("with_views", "outcome"),
    [
        ("ok 1 a\nnot ok 2 b\nok 3 a\n", "passed"),
        ("ok 1 a\nok 2 b\nok 3 a\n", "passed"),
        ("ok 1 a\nnot ok 2 b\nnot ok 3 a\n", "failed"),
        ("ok 1 a\nnot ok 2 b\nok 3 # SKIP a\n", "failed"),
        ("ok 1 a\n", "failed"),
    ],
)
def test_a_selftest_must_pass_with_views_what_it_passes_without(with_views, outcome):
    assert compare_selftests("ok 1 a\nnot ok 2 b\nok 3 a\n", with_views)[0] == outcome


def test_a_selftest_that_passes_nothing_is_no_pass():
    assert compare_selftests("ok 1 # SKIP a\n", "ok 1 # SKIP a\n")[0] == "failed"


def made_up_rows(part, slowdown):
    """Every point of the part takes a million cycles, times `slowdown(labels)`."""
    return pd.DataFrame(
        dict.fromkeys(METRICS, 1)
        | dict.fromkeys(["cycles", "instruction_cycles"], 1e6 * slowdown(labels))
        | {"kept_private": "stacks", **labels}
        for labels, _ in part.experiment("cortex-a7", 2).points
    )


def as_in_the_paper(labels):
    if labels.get("mode") == "flush":
        return 1.08 if labels.get("workload") == "pigz" else 1.01
    return 1.003 if labels.get("kernel") == "usual" or labels.get("isolation") == "views" else 1


def unlike_the_paper(labels):
    if labels.get("mode") == "flush":
        return 1 if labels.get("workload") == "pigz" else 1.02
    return 1.03 if {"tagged", "usual", "views"} & set(labels.values()) else 1


@pytest.mark.parametrize("part", smv.PAPER.parts, ids=lambda part: part.name)
def test_each_claim_can_hold_and_can_fail(part, tmp_path):
    good, bad = (made_up_rows(part, each) for each in (as_in_the_paper, unlike_the_paper))
    findings = judge(bad, part.claims)

    assert {claim.holds for claim in part.claims(good)} == {True}
    assert {each.claim.holds for each in findings} == {False}
    assert not part.summary(bad).isna().any(axis=None)
    drawing.save(smv.PAPER.name, part, bad, findings, "", tmp_path)
    assert (tmp_path / f"{part.name}.png").stat().st_size > 1000


def test_a_workloads_baseline_differs_in_the_switch_alone():
    points = {
        (labels["workload"], labels["mode"]): point
        for labels, point in smv.overhead.PART.experiment("cortex-a7", 1).points
    }
    for name in smv.workloads.WORKLOADS:
        tagged = points[name, "tagged"]
        assert points[name, "baseline"] == tagged.model_copy(update={"view_switch": "none"})


@pytest.mark.parametrize(
    ("options", "mechanisms"),
    [
        ({}, []),
        ({"thread_views": "OFF"}, ["views"]),
        ({"variants": "off"}, ["variants"]),
        ({"variants": "off", "machine": "cortex-a7"}, []),
        ({"variants": "off", "thread_views": "on"}, []),
        ({"variants": 2, "thread_views": "off"}, []),
        ({"variants": "off", "thread_views": "off"}, []),
        ({"variants": "off", "thread_views": "off", "baseline_for": "views"}, ["views"]),
    ],
)
def test_off_asks_for_a_baseline_and_a_stored_point_keeps_its_meaning(options, mechanisms):
    point = Point.parse({"workload": "empty", "machine": "cascadelake", **options})
    assert [each for each in baseline.CHOICES if point.is_baseline_for(each)] == mechanisms
    assert Point.restore(point.model_dump(), lambda path: path) == point
