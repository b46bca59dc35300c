# SPDX-License-Identifier: MIT
"""Constants as options and axes, and the rankings that they may upset."""

import pandas as pd
import pytest

from pinfold.spec.experiment import load_experiment
from pinfold.spec.point import Point
from pinfold.studies import sensitivity
from pinfold.support.errors import InputError


@pytest.fixture
def load(tmp_path):
    def write_and_load(text):
        (tmp_path / "e.toml").write_text(f'workload = "empty"\n{text}')
        return load_experiment(tmp_path / "e.toml")

    return write_and_load


@pytest.mark.parametrize(
    "text",
    [
        "l2.ways = 4\n[axes]\ncycles.memory = [100, 200]",
        '"l2.ways" = 4\n[axes]\n"cycles.memory" = ["100", "200"]',
        "[L2]\nWays = 4\n[axes.Cycles]\nMemory = [100, 200]",
    ],
)
def test_a_constant_is_a_key_or_an_axis(load, text):
    points = load(text).points
    assert [labels for labels, _ in points] == [{"cycles.memory": 100}, {"cycles.memory": 200}]
    values, usual = points[1][1].profile.values(), Point(workload="empty").profile.values()
    assert dict(values.items() - usual.items()) == {"cycles.memory": 200, "l2.ways": 4}


def test_a_constant_that_was_set_has_no_source():
    point = Point.parse({"workload": "empty", "constants": [" L2.Ways = 4"]})
    assert point.profile.constants["l2.ways"].estimate
    assert Point(workload="empty").profile.constants["l2.ways"].source


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["cycles.memroy=1"], "Did you mean 'cycles.memory'"),
        (["cycles.l3=40"], "unknown constant 'cycles.l3'"),
        (["cycles.memory"], "must have the form"),
        (["cycles.l2=1,cycles.memory=2"], "must have the form"),
        (["cycles.memory=1.5"], "cycles.memory must be a whole number"),
        (["cycles.memory=-1"], "cycles.memory must be a whole number"),
        (["cycles.memory=1", "Cycles.Memory=2"], "given twice"),
        (["l2.ways=3"], "l2.bytes: must be the ways times"),
    ],
)
def test_a_bad_constant_is_refused(cli, words, cause):
    done = cli("run", "empty", *(f"--set={word}" for word in words))
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


def test_estimates_are_varied_one_at_a_time(load):
    plan, impossible = sensitivity.vary(load("cycles.wake = 75\ncycles.divide = 0"))
    points = {labels[sensitivity.CHANGE]: dict(point.constants) for labels, point in plan.points}
    fixed = {"cycles.wake": 75, "cycles.divide": 0}

    assert points["nothing"] == fixed
    assert points["cycles.wake halved"] == fixed | {"cycles.wake": 37}
    assert points["cycles.device doubled"] == fixed | {"cycles.device": 200}
    assert {"cycles.divide doubled", "micro_dtlb.ways doubled"} <= set(impossible) - set(points)
    assert not any(change.startswith("l2.bytes") for change in [*points, *impossible])


def test_a_switch_is_flipped(load):
    plan, _ = sensitivity.vary(load("l1d.lru = 0\nl2.lru = 1"))
    changes = {labels[sensitivity.CHANGE] for labels, _ in plan.points}
    assert {each for each in changes if each.startswith(("l1d.lru", "l2.lru"))} == {
        "l1d.lru on",
        "l2.lru off",
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "no axis"), ("[axes]\ncores = [1, 2]", "unknown axis"), ("axes.policy = 'lru'", "one")],
)
def test_there_must_be_something_to_rank(load, text, cause):
    with pytest.raises(InputError, match=cause):
        sensitivity.ranked_axis(load(text), "policy")


def test_findings():
    cycles = {
        (1, "nothing"): (200, 100),
        (1, "a halved"): (150, 100),
        (1, "a doubled"): (200, 220),
        (2, "nothing"): (100, 100),
        (2, "a halved"): (50, 50),
    }
    table = pd.DataFrame(
        [
            (pools, policy, change, "pass", "program", n)
            for (pools, change), pair in cycles.items()
            for policy, n in zip(("eager", "lazy"), pair, strict=True)
        ],
        columns=["pools", "policy", sensitivity.CHANGE, "verdict", "region", "cycles"],
    )
    upset = {"a doubled": "eager < lazy"}
    assert list(sensitivity.findings(table, "policy")) == [
        sensitivity.Finding("pools=1", "lazy < eager", upset, 2, ("a doubled", pytest.approx(1.2))),
        sensitivity.Finding("pools=2", "eager = lazy", {}, 1, ("a halved", -0.5)),
    ]


def test_chosen_constants_are_varied_even_if_they_have_a_source(load):
    plan, _ = sensitivity.vary(load(""), ["L2.bytes"])
    assert plan.values(sensitivity.CHANGE) == ["nothing", "l2.bytes halved", "l2.bytes doubled"]
    with pytest.raises(InputError, match=r"Did you mean 'l2\.bytes'"):
        sensitivity.vary(load(""), ["l2.byte"])


def test_noise_between_seeds_is_a_tie_and_upsets_nothing():
    lazy = {"nothing": (99, 102, 98), "a halved": (101, 98, 103), "a doubled": (50, 51, 49)}
    table = pd.DataFrame(
        [
            (policy, seed, change, "pass", "program", n)
            for change, counts in lazy.items()
            for seed, count in enumerate(counts)
            for policy, n in (("eager", 100), ("lazy", count))
        ],
        columns=["policy", "seed", sensitivity.CHANGE, "verdict", "region", "cycles"],
    )
    (found,) = sensitivity.findings(table, "policy")
    assert (found.ranking, found.upsets) == ("eager = lazy", {"a doubled": "lazy < eager"})
