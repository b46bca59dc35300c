# SPDX-License-Identifier: MIT
"""The same guest on a real gem5."""

from pathlib import Path

import pytest

from pinfold.studies.validation.against_gem5 import EVENTS

PROGRAMS = Path(__file__).parents[1] / "fixtures/programs"
MARKS = PROGRAMS / "marks.c"
POOLS = "pools --pools 3 --in-turn 1 --shreds 60 --work 10"

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("gem5")]


@pytest.mark.parametrize("policy", ["eager", "lazy"])
def test_both_machines_see_the_same_events(run, policy):
    ours, theirs = (
        run(POOLS, backend=backend, policy=policy, cores=1).regions["loop"]
        for backend in ("qemu", "gem5")
    )
    assert theirs.tlb_invalidations > theirs.retags > 0
    for name in [*EVENTS, "exceptions"]:
        assert getattr(theirs, name) == getattr(ours, name), name
    assert theirs.instructions == pytest.approx(ours.instructions, rel=0.01)


@pytest.mark.parametrize(("cores", "model"), [(2, "out-of-order"), (8, "in-order")])
def test_every_core_comes_online_and_is_told_apart(run, cores, model):
    record = run(MARKS, backend="gem5", cores=cores, cpu_model=model)
    faults = [core.domain_faults for core in record.regions["shred"].per_core]

    assert (record.stdout, faults) == ("done\n", [0] * (cores - 1) + [20])
    assert set(record.regions) == {"program", "shred", "7 calls\n@ two lines"}


def test_views_run(run):
    record = run("handoff --items 30", backend="gem5", cores=2)
    assert "each view has its rights, and no others" in record.stdout
    assert record.regions["handoff"].view_switches > 0


@pytest.mark.parametrize("model", ["in-order", "out-of-order"])
def test_a_compartment_is_entered_both_ways_and_only_at_an_entry_point(run, model):
    record = run(PROGRAMS / "salus/entries.c", backend="gem5", cores=1, cpu_model=model)

    assert record.stdout == "by call: 10\nby fault: 20\nbeside the entry point: denied\nthen: 21\n"
    assert [record.regions[way].view_switches for way in ("by call", "by fault")] == [20, 20]


def test_a_cold_line_is_a_miss_however_it_is_touched(run):
    regions = run(PROGRAMS / "cold_lines.c", backend="gem5", cores=1).regions

    for way in ("load", "store", "atomic", "preload", "stream", "fill"):
        misses = regions[way].l1d_misses, regions[way].l2_misses
        assert misses == pytest.approx((1000, 1000), rel=0.05), way
    assert regions["warm atomic"].l1d_misses < 20


def test_a_checkpoint_serves_other_programs_machines_and_policies(run, cli, program):
    run(POOLS, backend="gem5", policy="eager", cores=1)
    options = ["--cores", 1, "--machine", "cortex-a15", "--policy", "lru", "--seed", 5, "--json"]
    done = cli("run", program('puts("out"); return 7;'), "--backend", "gem5", *options)

    assert (done.record["verdict"], done.record["exit_code"]) == ("fail", 7)
    assert (done.record["stdout"], done.record["regions"]) == ("out\n", {})
    assert "Booting" not in done.stderr


def test_a_panic_is_a_panic(cli, program):
    path = program('return write(open("/proc/sysrq-trigger", O_WRONLY), "c", 1);')
    done = cli("run", path, "--backend", "gem5", "--cores", 1, "--json")
    assert (done.returncode, done.record["verdict"]) == (1, "panic")


def test_a_sleep_goes_on_and_a_deadlock_ends(cli, program):
    body = 'char key[16]; sleep(15); if (!getentropy(key, 16)) write(1, "up", 2); pause();'
    done = cli("run", program(body), "--backend", "gem5", "--cores", 1, "--json")

    assert (done.record["verdict"], done.record["stdout"]) == ("fail", "up")
    assert done.record["reason"].startswith("deadlock: ")
