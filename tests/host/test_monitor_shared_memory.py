# SPDX-License-Identifier: MIT
"""The monitor with shared memory: its handler, the agent, the pass and access profiles."""

import re

import pytest
from monitored import (
    DIVERGED,
    NEEDS_KEYS,
    NEEDS_X86,
    PROGRAMS,
    REFUSED,
    built,
    passes,
    recompiled,
    run,
)

from pinfold.build import llvm
from pinfold.build.monitor import pass_arguments
from pinfold.build.steps import step

pytestmark = NEEDS_X86


@pytest.mark.parametrize("handling", ["fault", "wrapped"])
def test_the_leader_need_not_run_ahead(handling):
    passes(built("behaviour"), "workers", handling=handling, read_ahead=0)


def test_with_the_shadow_a_pointer_can_be_stored():
    passes(built("behaviour"), "store_pointer")


@NEEDS_KEYS
def test_only_the_guard_stops_a_stray_store_to_the_buffer():
    passes(built("behaviour"), "touch_buffer", handling="wrapped")
    done = run(built("behaviour"), "touch_buffer", handling="guarded")
    assert done.returncode == DIVERGED
    assert "takes SIGSEGV" in done.stderr


@pytest.mark.parametrize(
    ("handling", "rounds"),
    [("fault", 8), ("wrapped", 16), pytest.param("fault", 200, marks=pytest.mark.full)],
)
def test_instructions_agree_with_the_processor(handling, rounds):
    done = passes(built("instructions"), rounds, 1, handling=handling)
    assert int(re.fullmatch(r"(\d+) of \1 forms agree\n", done.stdout)[1]) > 250
    assert (done.accesses.totals["patched"] > 150) == (handling == "wrapped")


@pytest.mark.parametrize("mode", ["fault", "wrapped", "compiled"])
def test_a_count_with_an_outside_process_loses_nothing(mode):
    program = recompiled("counter", 20) if mode == "compiled" else built("counter")
    passes(program, 100, handling="fault" if mode == "fault" else "wrapped")


@pytest.mark.parametrize("mode", ["patched", "compiled"])
def test_a_count_whose_result_is_unseen_takes_one_message(mode):
    program = recompiled("counts", "unseen") if mode == "compiled" else built("counts")
    totals = passes(program, "unseen", handling="wrapped", variants=3).accesses.totals
    # There are 5,000 additions, and any other update is a read and a write.
    assert 4900 < totals["by_agent"] < 5100


def test_a_count_whose_flags_are_used_gets_the_right_ones():
    step([built("counts"), "seen"])
    assert passes(built("counts"), "seen", handling="wrapped").accesses.totals["patched"] >= 7


@pytest.mark.parametrize("monitoring", ["lockstep", "relaxed"])
@pytest.mark.parametrize("mode", ["fault", "wrapped", "compiled"])
def test_the_papers_listings(mode, monitoring):
    program = recompiled("listings") if mode == "compiled" else built("listings")
    done = passes(
        program, handling="fault" if mode == "fault" else "wrapped", monitoring=monitoring
    )
    assert done.stdout == (PROGRAMS / "listings.txt").read_text()


def test_without_the_monitor_each_listing_gives_up_its_secret():
    said = step([built("listings")]).splitlines()
    assert [line.split()[-1] for line in said] == ["public", "secret"] * 5


def test_the_pass_leaves_nothing_to_trap():
    program = recompiled("redirected")
    totals = passes(program, handling="wrapped", patching="off").accesses.totals
    assert (totals["trapped"], totals["patched"]) == (0, 0)
    assert totals["by_agent"] > 20 * 15
    # It still runs without the agent, and alone.
    assert passes(program).accesses.totals["by_agent"] == 0
    step([program])


def test_the_pass_checks_only_the_lines_that_it_is_given(tmp_path):
    (tmp_path / "a.c").write_text(
        "void one(int *p) { *p = 1; }\nvoid two(int *p) { *p = 2; }\nint g; void own() { g = 3; }\n"
    )
    flags = ["-O2", "-g", "-S", "-emit-llvm", "-o-", *pass_arguments(["a.c:2", "a.c:3"])]
    functions = step([llvm.CLANG, *flags, tmp_path / "a.c"]).split("\ndefine ")[1:]
    assert ["call ptr @mvee_open" in body for body in functions] == [False, True, False]


def test_a_profile_patches_a_binary_at_load_time(tmp_path):
    program, profile = built("redirected"), tmp_path / "profile"
    accesses = passes(program, handling="wrapped", patching="off").accesses
    typed = f"# mine\n\n{accesses.text()}".replace(" mov ", " MOV ").replace(" ", " \t")
    profile.write_text(typed, encoding="utf-8-sig", newline="\r\n")
    totals = passes(
        program, handling="wrapped", patching="off", access_profile=profile
    ).accesses.totals
    assert totals["patched"] > 15
    assert totals["trapped"] < accesses.totals["trapped"] / 5

    done = run(built("behaviour"), "exit_7", handling="wrapped", access_profile=profile)
    assert done.returncode == REFUSED
    assert "the profile is of another build" in done.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is not a profile"),
        ("int main;\n", "is not a profile"),
        ("\ufeffmvee: profile 2\r\n", "has format 2"),
        ("mvee: profile 1\n\nmvee: site program+12 mov 3\n", "line 3 is not"),
    ],
)
def test_a_bad_profile(tmp_path, text, message):
    (tmp_path / "p").write_text(text)
    done = run("/bin/true", handling="Wrapped", access_profile=tmp_path / "p")
    assert done.returncode == 2
    assert message in done.stderr
