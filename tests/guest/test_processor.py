# SPDX-License-Identifier: MIT
"""The guest is the machine that its profile names."""

import re
from pathlib import Path

import pytest

from pinfold.backends.dispatch import run_guest
from pinfold.boot.building import build_guests
from pinfold.spec.point import Point

PROGRAMS = Path(__file__).parents[1] / "fixtures/programs/processor"
FULL = pytest.mark.full
COMMON_FLAGS = "avx avx2 fma f16c bmi1 bmi2 adx movbe abm aes pclmulqdq rdrand smap pku"
CACHES = (("l1d.bytes", 48 << 10), ("l1d.ways", 12), ("l2.bytes", 3 << 19), ("l2.ways", 12))


def printed(record):
    return dict(re.findall(r"(?m)^(cpu \w+|\w+):? (.*)$", record.stdout))


@pytest.mark.parametrize(
    ("machine", "identity", "own_flags"),
    [
        ("cascadelake", ["GenuineIntel", "6", "7"], set()),
        ("zen3", ["AuthenticAMD", "25", "1"], {"sha_ni", "vaes", "vpclmulqdq"}),
    ],
)
def test_an_x86_is_its_part_with_the_profiles_caches(run, machine, identity, own_flags):
    facts = printed(run(PROGRAMS / "x86.c", machine=machine, cores=2, constants=CACHES))
    flags = set(facts["flags"].split())

    assert [facts[name] for name in ("vendor_id", "cpu family", "stepping")] == identity
    assert flags >= set(COMMON_FLAGS.split())
    assert flags & {"sha_ni", "vaes", "vpclmulqdq", "avx512f", "rtm", "erms", "fsrm"} == own_flags
    # As glibc has it, and then as Linux has it.
    assert facts["l1d"] == "49152 48K 12 0"
    assert facts["l2"] == "1572864 1536K 12 0"
    assert facts["l3"].endswith(" 0-1")
    # A load, CLFLUSH, CLFLUSHOPT and CLWB: no fault, SEGV_PKUERR and SEGV_MAPERR.
    faults = [facts[page] for page in ("read_only", "closed_key", "unmapped")]
    assert faults == ["0 0 0 0", "4 4 4 4", "1 1 1 1"]


def test_rdrand_follows_the_seed(run):
    options = {"machine": "zen3", "cores": 2, "constants": CACHES}
    first = run(PROGRAMS / "x86.c", **options)
    again, other = (run(PROGRAMS / "x86.c", **options, seed=seed) for seed in (1, 2))
    assert printed(first)["rdrand"] == printed(again)["rdrand"] != printed(other)["rdrand"]


def test_masked_lanes_are_not_touched_and_gathered_ones_are_counted(run):
    gathers = run(PROGRAMS / "masked.c", machine="zen3", cores=1).regions["gathers"]
    assert gathers.tlb_misses == pytest.approx(8 * 64, abs=8)


@pytest.mark.parametrize(
    ("machine", "mhz"),
    [
        ("cascadelake", 3333),
        ("cortex-a7", 900),
        pytest.param("zen3", 100, marks=FULL),
        pytest.param("zen3", 10_000, marks=FULL),
        pytest.param("cortex-a15", 1700, marks=FULL),
    ],
)
def test_the_cycle_counter_counts_cycles_and_the_clocks_stay_right(run, machine, mhz):
    constants = (("core.clock_mhz", mhz),)
    record = run(PROGRAMS / "clocks.c", machine=machine, cores=2, constants=constants)
    found = {name: int(value) for name, value in printed(record).items()}

    assert found["cycles"] == pytest.approx(record.regions["timed"].cycles, rel=1e-3)
    assert found["nanoseconds"] * mhz / 1000 == pytest.approx(found["cycles"], rel=1e-3)
    assert (found["steps_back"], found["short_readings"]) == (0, 0)


@pytest.mark.parametrize(
    ("machine", "children", "reason"),
    [
        ("cascadelake", "trap hash transact", "`vpaddd %zmm0.*` in widen .* needs AVX-512"),
        ("cortex-a53", "trap", "`aese.8 q0, q1` in encrypt .* this guest's Cortex-A53"),
        pytest.param("cortex-a7", "trap acquire checksum", "in encrypt", marks=FULL),
        pytest.param("zen3", "trap transact", "in widen .* this guest's Zen 3", marks=FULL),
    ],
)
def test_what_the_processor_cannot_run_is_named(machine, children, reason):
    options = {"workload": str(PROGRAMS / "instructions.c"), "machine": machine, "cores": 1}
    record = run_guest(build_guests([Point.parse(options)])[0])

    assert (record.verdict, record.exit_code) == ("fail", 132)
    assert re.search(reason, record.reason), record.reason
    assert re.findall(r"` in (\w+) ", "".join(record.warnings)) == children.split()


def test_yield_takes_no_longer_than_any_other_instruction(run):
    region = run(PROGRAMS / "yield.c", cores=2).regions["back_off"]
    assert region.cycles < 2 * region.instructions


@FULL
@pytest.mark.parametrize(
    ("machine", "flaw", "defence"),
    [
        ("cascadelake", "spectre_v2", "Enhanced / Automatic IBRS"),
        ("zen3", "spec_rstack_overflow", "Safe RET"),
        ("cortex-a15", "spectre_v2", "Multiple mitigations"),
    ],
)
def test_a_distributions_mitigations_suit_the_part_and_cost_time(run, machine, flaw, defence):
    plain, defended = (
        run(PROGRAMS / "vulnerabilities.c", machine=machine, cores=1, mitigations=setting)
        for setting in ("off", "distribution")
    )
    assert defence in printed(defended)[flaw]
    assert defence not in printed(plain)[flaw]
    assert defended.regions["system_calls"].cycles > 1.1 * plain.regions["system_calls"].cycles


@FULL
@pytest.mark.parametrize("machine", ["cascadelake", "zen3", "cortex-a15", "cortex-a53"])
def test_stock_qemu_runs_every_processor(run, machine):
    record = run(PROGRAMS / "clocks.c", machine=machine, cores=1, backend="stock-qemu")
    found = {name: int(value) for name, value in printed(record).items()}
    # Without the models, a cycle is a nanosecond.
    assert found["cycles"] == pytest.approx(found["nanoseconds"], rel=1e-3)


# The figures for arm64's tables are those of insn_bench_aarch64 on a Pi 3, and of LLVM's model
# of the A72.
@pytest.mark.parametrize(
    ("machine", "cycles"),
    [
        ("cortex-a53-poe", {"table": 2, "long table": 5, "sum": 4, "hash": 3, "wide": 1}),
        ("cortex-a72-poe", {"table": 6, "long table": 15, "sum": 4, "hash": 3, "wide": 0.5}),
        ("cortex-a7", {"table": 4, "sum": 4, "wide": 2}),
    ],
)
def test_what_vector_instructions_take(run, machine, cycles):
    regions = run(PROGRAMS / "vectors.c", machine=machine, cores=1).regions
    found = {name: regions[name].cycles / 100_000 for name in cycles}
    assert found == pytest.approx(cycles, rel=0.05)
