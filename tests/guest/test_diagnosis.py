# SPDX-License-Identifier: MIT
"""A run that goes wrong names its cause, and one that only looks wrong passes."""

import re
from pathlib import Path

import pytest

from pinfold.backends.dispatch import run_guest
from pinfold.boot.building import build_guests
from pinfold.spec.point import Point

TESTS = Path(__file__).parents[1]
MISHAPS = TESTS / "fixtures/programs/mishaps.c"
MACHINES = ["cortex-a7", "cascadelake", pytest.param("cortex-a53-poe", marks=pytest.mark.full)]


def outcome(workload, *args, logs=None, **options):
    point = Point.parse({"workload": str(workload), "args": args, "cores": 2, **options})
    return run_guest(build_guests([point])[0], logs)


@pytest.mark.parametrize("machine", MACHINES)
def test_long_sleeps_go_on_and_a_deadlock_ends(machine):
    record = outcome(MISHAPS, "poll_for_a_child", "sleep_long", "deadlock", machine=machine)
    assert (record.verdict, record.exit_code, record.stdout) == ("fail", None, "awake\n")
    assert re.match(r"deadlock: .* program \(\d+\) in futex.* worker \(\d+\) in", record.reason)


@pytest.mark.parametrize("machine", MACHINES)
def test_lost_children_are_named_and_no_complaint_can_be_forged(machine, tmp_path):
    options = {"machine": machine, "memory": "64M", "logs": tmp_path}
    record = outcome(MISHAPS, "forge", "lose_children", **options)
    assert (record.verdict, record.stderr) == ("pass", "")
    crashed, killed = record.warnings
    assert "killed by signal 11" in crashed
    assert "out of memory, and the kernel killed 1 process" in killed
    log = (tmp_path / "kernel.log").read_text()
    assert "] ?UG: b" in log
    assert "] BUG:" not in log


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        pytest.param("exhaust_memory", "out of memory", marks=pytest.mark.full),
        ("ask_for_a_key", "no protection keys"),
    ],
)
def test_a_failure_names_its_cause(mishap, cause):
    record = outcome(MISHAPS, mishap, memory="64M", cores=1)
    assert (record.verdict, record.warnings) == ("fail", [])
    assert cause in record.reason


@pytest.mark.parametrize(
    ("file", "complaint"),
    [("miscount", "BUG: Bad rss-counter state"), ("stall", "rcu: INFO: rcu_preempt")],
)
def test_a_complaint_that_leaves_no_taint_is_a_panic(program, file, complaint):
    # The child outlives the program, so its address space is the last to be checked.
    path = program("""
        int ends[2]; char byte; pipe(ends);
        if (!fork()) read(open(argv[1], O_RDONLY), &byte, 1), write(ends[1], "", 1), pause();
        return read(ends[0], &byte, 1) != 1;""")
    record = outcome(
        path, f"/proc/{file}", module=str(TESTS / "fixtures/modules/careless/careless.c")
    )
    assert record.verdict == "panic"
    assert record.reason.startswith(complaint)
