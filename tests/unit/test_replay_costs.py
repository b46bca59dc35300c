# SPDX-License-Identifier: MIT
"""Fitting the replayer's constants, and judging a native sweep."""

import random

import pytest

from pinfold.lab.costs import Tally, Work, weighted
from pinfold.spec.point import Point
from pinfold.studies.validation import replay_costs
from pinfold.studies.validation.against_native import misranked
from pinfold.studies.validation.comparison import Comparison


def test_the_fit_finds_the_constants_that_made_the_runs():
    draw = random.Random(1).randint
    profile = Point.parse({"workload": "empty", "machine": "cascadelake"}).profile

    def work():
        counts = {name: draw(100, 5000) for name in Tally.model_fields} | {"tagged_ahead": 50}
        return Work(Tally(**counts), profile, draw(1, 4))

    true = {
        "instructions": {name: draw(1, 300) for name in work().events()},
        "cycles": {name: draw(1, 20) / 10 for name in work().delays(0)},
    }
    samples = [
        replay_costs.Sample("", "", w, weighted(w.events(), true["instructions"]), w.cycles(true))
        for w in (work() for _ in range(60))
    ]
    for part, constants in replay_costs.fit(samples).items():
        assert constants == pytest.approx(true[part], rel=0.01)


def test_a_pair_is_misranked_only_if_the_host_tells_it_apart():
    def rows(noise):
        values = {"a": (10, 12), "b": (11, 11), "c": (50, 40)}
        return [Comparison("", name, "", *pair, noise=noise) for name, pair in values.items()]

    assert (misranked(rows(0.01)), misranked(rows(0.1))) == (["a and b"], [])
