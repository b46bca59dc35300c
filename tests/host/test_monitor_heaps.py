# SPDX-License-Identifier: MIT
"""The monitor with variants whose heaps differ, and the settings that it adds for them."""

import pytest
from monitored import DIVERGED, EACH_SETTING, NEEDS_PYTHON, NEEDS_X86, PYTHON, built, passes, run

from pinfold.build.monitor import folder
from pinfold.mechanisms.variants import ENVIRONMENT

pytestmark = NEEDS_X86


@EACH_SETTING
def test_a_buffer_may_be_anywhere_in_a_variants_own_memory(options):
    assert passes(built("own_places"), **options).stdout == "passed\n"


@EACH_SETTING
@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("anothers_buffer", "read: argument 2 is "),
        ("monitors_page", "read: argument 2 is "),
        ("no_memory", "read: the leader has memory for the output, but variant"),
    ],
)
def test_a_buffer_that_is_not_each_variants_own_is_a_divergence(options, case, message):
    done = run(built("own_places"), case, **options)
    assert (done.returncode, done.stdout) == (DIVERGED, "")
    assert message in done.stderr


@EACH_SETTING
def test_the_variants_heaps_may_differ(options):
    assert passes(built("heaps"), **options).stdout == "passed\n"
    assert passes("/usr/bin/env", "-i", built("heaps"), **options).stdout == "passed\n"


@NEEDS_PYTHON
@EACH_SETTING
def test_python_may_free_its_objects_in_the_order_of_their_addresses(options):
    script = "print(sum(len({object() for _ in range(500_000)}) for _ in range(3)))"
    assert passes(PYTHON, "-c", script, **options).stdout == "1500000\n"


def test_the_baseline_gets_the_settings_that_the_monitor_adds():
    lines = passes("/usr/bin/env", "-i", "MALLOC_ARENA_MAX=", "/usr/bin/env").stdout.split()
    assert sorted(lines) == sorted(f"{name}={value}" for name, value in ENVIRONMENT.items())


def test_a_programs_own_settings_stand():
    own = ["MALLOC_ARENA_MAX=4", "LD_PRELOAD=libm.so.6"]
    lines = passes("/usr/bin/env", "-i", *own, "/usr/bin/env", handling="wrapped").stdout.split()
    assert [line for line in lines if line.startswith(("MALLOC_ARENA", "LD_"))] == [
        "MALLOC_ARENA_MAX=4",
        f"LD_PRELOAD={folder() / 'libmvee.so'}:libm.so.6",
    ]


@EACH_SETTING
@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("shared", "would write"),
        ("event", "argument 4's data"),
        ("fault", "takes SIGSEGV"),
        ("part_of_page", "mprotect returns 0 in the leader and -22"),
    ],
)
def test_other_pointers_may_not_differ(options, case, message):
    done = run(built("heaps"), case, **options)
    assert (done.returncode, done.stdout, message in done.stderr) == (DIVERGED, "", True)
