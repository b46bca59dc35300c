# SPDX-License-Identifier: MIT
"""The parts of pinfold calibrate and of the comparison with the host that need no guest."""

import math
from dataclasses import replace
from pathlib import Path

import pytest

from pinfold.spec.profile import load_profile
from pinfold.studies.validation import (
    against_host,
    calibration,
    fitting,
    host,
    host_rows,
    known_cores,
    probe_caches,
)
from pinfold.studies.validation.probes import Printed, read_probe
from pinfold.support import sources
from pinfold.support.errors import InputError, SetupError

RELEASED = (Path(__file__).parents[1] / "fixtures/samples/probes-1-x86.txt").read_text()
ZEN3 = load_profile(sources.machines()["zen3"]).values()
MIB = 1 << 20


def with_caches(l2, l3, reported_l3):
    """Return probes of a machine whose reads take 4, 7, 20 or 120 ns, by the level that hits."""

    def time(size):
        steps = ((32 << 10, 3), (l2, 13), (l3, 100))
        return 4 + sum(more * max(0, 1 - capacity / size) for capacity, more in steps)

    printed = Printed.parse(RELEASED)
    reads = {read_probe(size): time(size) for size in [4096, *(1 << n for n in range(15, 27))]}
    geometry = {"l3.bytes": reported_l3, "l3.ways": 16}
    return replace(
        printed, nanoseconds=printed.nanoseconds | reads | {"many_pages": 10}, geometry=geometry
    )


@pytest.mark.parametrize(
    ("l2", "l3", "reported"),
    [(MIB // 2, 32 * MIB, 32 * MIB), (MIB // 2, 4 * MIB, 32 * MIB), (MIB, 16 * MIB, 260 * MIB)],
)
def test_the_caches_are_as_large_as_they_measure(l2, l3, reported):
    found = probe_caches.geometry(with_caches(l2, l3, reported), ZEN3 | {"l2.bytes": l2})
    assert found["l3.bytes"].value == l3
    assert bool(found["l3.bytes"].fitted) == (l3 != reported)
    assert "l2.bytes" not in found


def test_a_buffer_that_fits_into_the_cache_cannot_time_memory():
    printed = with_caches(MIB // 2, 256 * MIB, 256 * MIB)
    assert calibration.needs_a_larger_buffer(printed, "zen3")
    assert not calibration.needs_a_larger_buffer(with_caches(MIB // 2, 8 * MIB, 8 * MIB), "zen3")
    with pytest.raises(InputError, match=r"cycles\.memory cannot be fitted.*greater --largest"):
        calibration.calibrate(printed, "zen3", "mine")


def test_a_level_that_is_no_slower_than_the_last_is_refused():
    printed = with_caches(MIB // 2, 8 * MIB, 8 * MIB)
    printed.nanoseconds["read_128K"] = 3.9
    with pytest.raises(InputError, match="read_128K is no slower than read_4K"):
        calibration.calibrate(printed, "zen3", "mine")


def test_noise_stops_a_calibration_only_where_it_matters():
    quiet = with_caches(MIB // 2, 8 * MIB, 8 * MIB)

    def after_a_change_in(probe):
        slowed = quiet.nanoseconds | {probe: 1.5 * quiet.nanoseconds[probe]}
        return host.combined([quiet, replace(quiet, nanoseconds=slowed)] * 2)

    noisy = calibration.too_noisy(after_a_change_in("multiply"), "zen3")
    assert (list(noisy), calibration.essential(noisy)) == (["latency.multiply"], [])
    with pytest.raises(SetupError, match=r"too noisy to fit cycles\.memory.*differ by 50%"):
        calibration.calibrate(after_a_change_in("read_65536K"), "zen3", "mine")


def solved(model, **wanted):
    """Fit Zen 3's constants, with a function in place of the simulator."""
    tried = []

    def run(values):
        tried.append(values)
        return model(values)

    solution = fitting.solve(ZEN3, wanted, run)
    assert tried[-1] == solution.values
    return solution, len(tried)


def test_one_run_moves_every_constant():
    def model(value):
        return {
            "jump": 1 + value["cycles.taken_branch"],
            "library_call": 3 + 3 * value["cycles.taken_branch"] + value["cycles.indirect_branch"],
            "long_string": 4096 / value["core.string_bytes"],
        }

    solution, runs = solved(model, jump=3, library_call=14, long_string=256)
    assert [solution.values[name] for name in solution.probes] == [2, 5, 16]
    assert (runs, solution.refused) == (2, {})


def test_a_share_that_is_wrong_only_slows_the_search():
    solution, _ = solved(lambda v: {"system_call": 3 * v["cycles.system_call"]}, system_call=900)
    assert solution.values["cycles.system_call"] == 300


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (lambda cost: 100, "does not depend on it"),
        (lambda cost: cost + 2000 * (cost > 400), "does not converge"),
    ],
)
def test_a_fit_that_is_ill_posed_leaves_its_constant_alone(answer, reason):
    solution, _ = solved(
        lambda value: {"system_call": answer(value["cycles.system_call"])}, system_call=900
    )
    assert reason in solution.refused["cycles.system_call"]
    assert (solution.values, solution.probes) == (ZEN3, {})


def test_a_machine_that_is_quicker_than_the_models_can_be_gets_a_cost_of_nothing():
    solution, _ = solved(lambda v: {"system_call": 100 + v["cycles.system_call"]}, system_call=50)
    assert (solution.values["cycles.system_call"], solution.refused) == (0, {})


@pytest.mark.parametrize("core", known_cores.listed(), ids=lambda core: core.name)
def test_each_known_core_is_found_and_is_a_machine_that_the_models_can_be(core):
    line = f"processor {core.vendor} {core.family} {core.models[-1][1]}\r\n"
    assert known_cores.find(Printed.parse(RELEASED + line)) == core
    changes = [(name, constant.value) for name, constant in core.constants.items()]
    load_profile(sources.machines()[core.like]).changed(changes)


@pytest.mark.parametrize(
    ("line", "like"), [("processor AuthenticAMD 99 1", "zen3"), ("", "cascadelake")]
)
def test_another_core_starts_from_its_vendor_s_profile(line, like):
    printed = Printed.parse(RELEASED + line)
    assert (known_cores.find(printed), known_cores.nearest_machine(printed)) == (None, like)


def test_the_error_is_that_of_the_overhead_itself(tmp_path):
    row = host_rows.Row("gate", [], tmp_path, [], host_rows.overhead_percent)
    rounds = [{"plain": 100, "isolated": 110}, {"plain": 99, "isolated": 300}]
    rounds += [{"plain": 100, "isolated": 112}, {"plain": math.inf, "isolated": 400}]
    found = against_host.compare("mine", "%", row, rounds, {"plain": 200, "isolated": 210})
    assert (found.reference, found.error, found.noise) == pytest.approx((10, -0.5, 0.2))

    with pytest.raises(SetupError, match="never kept its core"):
        against_host.compare("mine", "%", row, rounds[-1:] * 2, rounds[0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("validate --against host --machine cortex-a7", "is no x86"),
        ("validate --against hardware --fresh", "Use --against host"),
        ("calibrate --like cortex-a53", "see --binary"),
    ],
)
def test_what_cannot_be_the_host_is_refused(invoke, arguments, message):
    status, said = invoke(*arguments.split())
    assert (status, message in said) == (2, True)


@pytest.mark.parametrize(
    ("said", "setting"),
    [
        ("Safe RET", "distribution"),
        ("IBRS; IBPB: conditional; STIBP: disabled", "distribution"),
        (
            "Enhanced / Automatic IBRS; IBPB: conditional; BHI: SW loop, KVM: SW loop",
            "distribution",
        ),
        ("Enhanced / Automatic IBRS; IBPB: conditional; BHI: BHI_DIS_S", "off"),
        ("usercopy/swapgs barriers and __user pointer sanitization", "off"),
    ],
)
def test_the_guest_has_mitigations_if_the_host_pays_for_some(said, setting):
    printed = Printed.parse(f"{RELEASED}mitigation {said}\n")
    assert printed.nearest_mitigations == setting
