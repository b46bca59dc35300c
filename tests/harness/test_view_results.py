# SPDX-License-Identifier: MIT
"""The harness's side of memory views, without a guest."""

import struct

import pandas as pd
import pytest

from pinfold.backends.channel import parse_channel
from pinfold.conformance import compare_selftests
from pinfold.errors import InputError
from pinfold.reproduce import smv
from pinfold.spec.point import Point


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


def test_each_claim_can_hold_and_can_fail():
    names = [each.name for each in smv.WORKLOADS]
    hooks, none = smv.HOOKS.name, smv.NO_HOOKS.name
    good = pd.DataFrame({"tagged": 1.0, "flush": 1.01, hooks: 3.0, none: 2.99}, names)
    good.loc["dedup", "flush"] = 1.08
    bad = pd.DataFrame({"tagged": 1.03, "flush": 1.02, hooks: 3.0, none: 2.98}, names)
    bad.loc["dedup", "flush"] = 1.0

    assert [claim[-1] for claim in smv.claims(good)] == [True] * 5
    assert [claim[-1] for claim in smv.claims(bad)] == [False] * 5
