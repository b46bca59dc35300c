# SPDX-License-Identifier: MIT
"""How the models are set beside gem5. None of this needs a gem5."""

import re
from types import SimpleNamespace

import pytest

from pinfold.backends.gem5 import run as gem5
from pinfold.spec.point import Point
from pinfold.studies.validation import gem5_alike, runs
from pinfold.studies.validation.gem5_tables import Outcome
from pinfold.studies.validation.gem5_workloads import VIEWS, WORKLOADS, Workload
from pinfold.support import sources

POOLS = Workload(2, "pools", ("eager", "lazy"))
ARM_MACHINES = [name for name in sources.machines() if re.fullmatch(r"cortex-a\d+", name)]


def taking(none, eager, lazy):
    cycles = {"none": none, "eager": eager, "lazy": lazy}
    return {POOLS: {name: SimpleNamespace(cycles=each) for name, each in cycles.items()}}


def test_a_close_ratio_can_hide_a_wrong_overhead():
    outcome = Outcome("a7", gem5=taking(1000, 1040, 2000), model=taking(500, 510, 1000))

    assert [row.error for row in outcome.ratios()] == pytest.approx([1.02 / 1.04 - 1, 0])
    assert [row.error for row in outcome.overheads()] == pytest.approx([-0.5, 0])
    assert [row.noise for row in outcome.overheads()] == [None, None]


def test_noise_is_twice_the_deviation_over_the_seeds():
    seeds = [taking(100, 140, 200), taking(100, 160, 200)]
    outcome = Outcome("a7", taking(100, 150, 200), taking(100, 150, 200), seeds)

    assert [row.noise for row in outcome.overheads()] == pytest.approx([0.2 / 0.5, 0])
    assert [row.noise for row in outcome.ratios()] == pytest.approx([0.2 / 1.5, 0])


@pytest.mark.parametrize(
    ("lazy_on_gem5", "lazy_in_models", "said", "met"),
    [
        (1530, 1501, "Of 3 pairs .* rank 3 alike$", True),
        (1530, 1500, r"rank 2 alike; .*lazy over eager is \+2.0% on gem5, and \+0.0% here$", False),
        (1400, 1600, "rank 2 alike; .*eager over lazy", False),
        (1529, 1400, "Of 2 pairs .* rank 2 alike$", True),
    ],
)
def test_only_pairs_that_gem5_tells_apart_are_ranked(lazy_on_gem5, lazy_in_models, said, met):
    outcome = Outcome("a7", taking(1000, 1500, lazy_on_gem5), taking(1000, 1500, lazy_in_models))

    assert re.search(said, outcome.ranking().text)
    assert outcome.ranking().met is met


@pytest.mark.parametrize("workload", WORKLOADS, ids=str)
def test_a_baseline_differs_from_its_rivals_in_protection_alone(workload):
    baseline, *rivals = (workload.point(name, {}).model_dump() for name in workload.protections)

    for rival in rivals:
        changed = {name for name in baseline if baseline[name] != rival[name]} - {"domains"}
        assert changed == ({"args"} if VIEWS in workload.rivals else {"policy"})


@pytest.mark.parametrize("machine", ARM_MACHINES)
def test_every_arm_machine_can_be_built_as_gem5_is(machine):
    constants = gem5_alike.structure(runs.point("empty", {"machine": machine}).profile.values())
    alike = runs.point("empty", {"machine": machine, "constants": list(constants.items())})

    assert alike.profile.values().items() >= constants.items()


def test_gem5_is_given_the_constants_that_its_scripts_name_and_none_of_the_models_own():
    scripts = "".join(path.read_text() for path in sources.source("gem5-configs").glob("*.py"))
    named = set(re.findall(r"""["']((?:core|cycles|latency|l1i|\w+tlb)\.\w+)["']""", scripts))
    plain = Point.parse({"workload": "empty"})
    given = gem5.run_settings(plain)

    assert "cycles.l2" in named
    assert named <= given["profile"].keys()
    assert gem5.run_settings(plain.with_constant("cycles.wake", 1)) == given
    assert gem5.run_settings(plain.with_constant("cycles.l2", 99)) != given
