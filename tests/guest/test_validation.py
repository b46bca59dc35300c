# SPDX-License-Identifier: MIT
"""pinfold validate and pinfold calibrate."""

import csv
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from pinfold.spec.profile import load_profile
from pinfold.studies.validation import (
    calibration,
    host_pairs,
    host_programs,
    host_rows,
    native,
    probes,
    runs,
)

SAMPLES = Path(__file__).parents[1] / "fixtures/samples"


def probed(machine, **constants):
    options = {
        "machine": machine,
        "constants": [(k.replace("_", ".", 1), v) for k, v in constants.items()],
    }
    return runs.run_all([probes.point("--turns 2000 --reads 16K --repeats 3", options)], "Probing")[
        0
    ]


@pytest.mark.parametrize("machine", ["cortex-a53", "cortex-a15", "zen3"])
def test_registers_tie_instructions_together_on_each_architecture(run, machine):
    record = run("probes --largest 4K --turns 2000", machine=machine, cores=1)
    found, profile = probes.cycles_of(record), record.provenance.profile

    assert found["add"] == pytest.approx(1, rel=0.05)
    assert 1 <= found["four_adds"] / (4 / profile["core.integer_ports"]) < 1.3
    for name in ("load", "multiply", "floating"):
        assert found[name] == pytest.approx(profile[f"latency.{name}"], rel=0.05)


@pytest.mark.parametrize(
    ("machine", "load", "step"),
    [("cortex-a15", "ldr %0, [%0]", "b 1f"), ("zen3", "mov (%0), %0", "jmp 1f")],
)
def test_a_load_takes_no_longer_at_the_end_of_a_block(run, program, machine, load, step):
    path = program(rf"""
        static void *self = &self;
        void *at = self;
        pinfold_region_begin("loop");
        for (int i = 0; i < 10000; i++) __asm__ volatile("{load}; {step}; 1:" : "+r"(at));
        pinfold_region_end("loop");""")
    record = run(path, machine=machine, cores=1)
    latency = record.provenance.profile["latency.load"]
    assert record.regions["loop"].cycles == pytest.approx(10000 * latency, rel=0.02)


def test_a_cleared_register_ties_nothing(run, program):
    path = program(r"""
        pinfold_region_begin("loop");
        for (int i = 0; i < 10000; i++)
            __asm__ volatile("xor %%eax, %%eax; imul %%eax, %%eax; imul %%eax, %%eax" : : : "eax");
        pinfold_region_end("loop");""")
    assert run(path, machine="cascadelake", cores=1).regions["loop"].cycles < 2 * 10000


def test_a_profile_without_the_optional_constants_issues_one_instruction_a_cycle(run):
    record = run(
        "probes --largest 4K --turns 2000", machine=str(SAMPLES / "profile-1.toml"), cores=1
    )
    found = probes.cycles_of(record)
    assert (found["four_adds"], found["load"]) == pytest.approx((4 + 2 / 16, 1 + 2 / 16), rel=0.05)


@pytest.mark.full
def test_calibration_finds_the_constants_of_a_simulated_board(cli, tmp_path):
    hidden = {"latency_load": 5, "cycles_l2": 19, "cycles_memory": 260, "cycles_rights_write": 40}
    printed = probed("cortex-a7", core_clock_mhz=1500, **hidden).stdout
    # As a terminal on Windows would save it.
    captured = f"\ufeffpi@board:~ $ ./probes\n{printed}\n\npi@board:~ $ ".replace("\n", "\r\n")
    (tmp_path / "probes.txt").write_bytes(captured.encode())

    assert cli("calibrate", "--from", "probes.txt", "-o", "my board.toml").returncode == 0
    profile = load_profile(tmp_path / "my board.toml")
    for name, value in (hidden | {"core_clock_mhz": 1500}).items():
        constant = profile.constants[name.replace("_", ".", 1)]
        assert (constant.value, bool(constant.fitted)) == (pytest.approx(value, rel=0.02), True)


def test_the_binary_for_boards_is_static_and_runs(cli, run, tmp_path):
    assert "--from probes.txt" in cli("calibrate", "--binary", "probes").stdout
    record = run(f"{tmp_path / 'probes'} --largest 4K", cores=1)

    assert not [name for name in record.provenance.sha256 if name.startswith("lib/")]
    assert probes.cycles_of(record)["system_call"] > 50


@pytest.mark.full
def test_calibration_finds_the_constants_of_a_simulated_x86_with_two_cores():
    hidden = {
        **{"core.scheduler": 60, "core.prefetch_depth": 14, "core.string_bytes": 16},
        **{"latency.forwarding": 7, "latency.divide": 20, "latency.crypto": 3},
        **{"cycles.l3": 60, "cycles.memory": 400, "cycles.walk_step": 30, "cycles.coherence": 150},
        **{"cycles.exception": 900, "cycles.invalidate_local": 120, "cycles.send_interrupt": 4000},
    }
    options = {"machine": "zen3", "cores": 2, "constants": [*hidden.items(), ("l3.bytes", 4 << 20)]}
    point = probes.point("--turns 2000 --reads 16K --repeats 3 --largest 32M", options)
    (record,) = runs.run_all([point], "Probing")
    # As in a virtual machine, the L3 is said to be larger than it is.
    said = record.stdout.replace(f"l3.bytes {4 << 20}", f"l3.bytes {128 << 20}")
    assert said != record.stdout

    found = calibration.calibrate(probes.Printed.parse(said), "zen3", "twin")[0].values()
    assert found["l3.bytes"] == 4 << 20
    assert {name: found[name] for name in hidden} == pytest.approx(hidden, rel=0.1)


@pytest.mark.full
def test_what_the_first_release_s_probes_printed_still_calibrates(cli, tmp_path):
    assert cli("calibrate", "--from", SAMPLES / "probes-1-x86.txt").returncode == 0
    constants = load_profile(tmp_path / "calibrated.toml").constants
    assert [constants[name].value for name in ("latency.load", "latency.multiply")] == [4, 3]
    assert constants["cycles.memory"].fitted
    assert constants["latency.crypto"].estimate


on_a_host_with_keys = pytest.mark.skipif(
    bool(native.why_unsupported()), reason=str(native.why_unsupported())
)


@on_a_host_with_keys
def test_one_command_times_itself_on_the_host_and_in_the_models(tmp_path):
    rows = [
        host_rows.of_pair(host_pairs.Pair("gate", "gate", "aes", 64, 200), tmp_path),
        host_rows.of_program(host_programs.Program("gzip", "gzip -c @text", 16), tmp_path),
    ]
    gated, packed = runs.run_all([row.point({"machine": "zen3"}) for row in rows], "Running")

    for row, record in zip(rows, (gated, packed), strict=True):
        assert row.time_on_host().keys() == host_rows.parse_times(record.stdout).keys()
    # The two sides of a pair differ by the gates alone. The last gate leaves the memory open.
    plain, isolated = gated.regions["plain"], gated.regions["isolated"]
    assert (plain.rights_writes, isolated.rights_writes) == (0, 2 * 200 + 1)
    assert isolated.instructions - plain.instructions == pytest.approx(2 * 200, abs=40)
    # A program's own clock agrees with the models' count.
    cycles = packed.regions["long"].cycles - packed.regions["short"].cycles
    milliseconds = cycles / packed.provenance.profile["core.clock_mhz"] / 1000
    figure = rows[1].figure([host_rows.parse_times(packed.stdout)])
    assert figure == pytest.approx(milliseconds, rel=0.05)


@on_a_host_with_keys
def test_every_pair_runs_on_the_host(tmp_path):
    for pair in host_pairs.TESTS + host_pairs.FRESH:
        row = host_rows.of_pair(
            replace(pair, turns=2, pages=min(pair.pages, 2), threads=1), tmp_path
        )
        assert row.time_on_host().keys() == {"plain", "isolated"}


@pytest.mark.full
@on_a_host_with_keys
def test_this_host(cli, tmp_path):
    assert cli("calibrate").returncode == 0
    assert load_profile(tmp_path / "calibrated.toml").constants["cycles.rights_write"].fitted

    done = cli("validate", "--against", "host", "--machine", "calibrated.toml", "--results", "out")
    assert done.returncode == ("MISSED" in done.stdout)
    with (tmp_path / "out/host-calibrated.csv").open() as file:
        rows = list(csv.DictReader(file))
    counts = Counter(row["table"] for row in rows if row["role"] == "test" and row["noise"])
    assert (counts["overheads"] >= 8, counts["programs"] >= 12, len(counts)) == (True, True, 2)
