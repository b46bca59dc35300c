# SPDX-License-Identifier: MIT
"""A baseline differs in isolation alone: in a region with no switch, it agrees with its rival."""

from pathlib import Path

import pytest

from pinfold.build.compiler import cc
from pinfold.build.steps import step
from pinfold.spec.architecture import ARM as ARM_GUEST
from pinfold.spec.architecture import X86 as X86_GUEST

ARM, X86 = "cortex-a7", "cascadelake"
PROGRAMS = Path(__file__).parents[1] / "fixtures/programs"
full = pytest.mark.full
QUICK_ON_ARM = pytest.mark.parametrize("machine", [ARM, pytest.param(X86, marks=full)])


def assert_alike(baseline, rival, *regions):
    for name in regions:
        for counter in ("instructions", "cycles"):
            ours, theirs = (getattr(each.regions[name], counter) for each in (baseline, rival))
            assert ours == pytest.approx(theirs, rel=0.05), (name, counter)


@QUICK_ON_ARM
@pytest.mark.parametrize("dynamic", [False, pytest.param(True, marks=full)])
def test_thread_views_off_has_their_allocator_and_paging(run, tmp_path, machine, dynamic):
    program = PROGRAMS / "alike.c"
    if dynamic:
        architecture = ARM_GUEST if machine == ARM else X86_GUEST
        step(cc(architecture, "-o", tmp_path / "alike", program))
        program = tmp_path / "alike"
    off, on = (run(program, machine=machine, cores=1, thread_views=each) for each in ("off", "on"))

    assert_alike(off, on, "small", "large")
    # Both take the same faults, each of which also checks the view.
    unchecked, checked = off.regions["paging"], on.regions["paging"]
    assert unchecked.exceptions == pytest.approx(checked.exceptions, rel=0.02)
    assert unchecked.instructions < checked.instructions
    assert (off.private, off.regions["program"].view_switches) == (None, 0)
    assert on.regions["program"].view_switches > 0


@QUICK_ON_ARM
def test_thread_views_off_has_their_mappings(run, machine):
    # Mappings that merge lock each other, which stalls threads as they start.
    off, on = (
        run(PROGRAMS / "mappings.c", machine=machine, cores=1, thread_views=each).stdout.split()
        for each in ("off", "on")
    )
    assert off == on
    assert len(on) == 8


@full
def test_the_allocator_of_views_is_not_slow_beside_libcs(run):
    # A slow one would make isolation look cheap.
    plain = run(PROGRAMS / "alike.c", machine=ARM, cores=1)
    on = run(PROGRAMS / "alike.c", machine=ARM, cores=1, thread_views="on")
    for region in ("small", "large"):
        assert on.regions[region].cycles < 1.2 * plain.regions[region].cycles


def test_only_view_switch_none_takes_its_views_from_a_program_that_calls_the_library(run):
    program = PROGRAMS / "no_main_init.c"
    assert run(program, cores=1, view_switch="none").stdout.split() == ["reached", "reached"]
    assert run(program, cores=1, thread_views="off").stdout.split() == ["refused", "reached"]


@QUICK_ON_ARM
def test_the_baseline_of_a_compartment_runs_its_very_image(run, machine):
    none, tagged = (
        run(PROGRAMS / "salus/alike.c", machine=machine, cores=1, view_switch=each)
        for each in ("none", "tagged")
    )
    assert_alike(none, tagged, "inside")
    assert (none.stdout, tagged.stdout) == ("reached\n", "refused\n")
    assert none.regions["program"].view_switches == 0


@full
@pytest.mark.parametrize("machine", [ARM, X86])
def test_the_baseline_keeps_callers_and_notes(run, machine):
    record = run("certify --requests 1", machine=machine, cores=1, view_switch="none")
    assert "refused 4 bad requests" in record.stdout
    assert record.regions["program"].view_switches == 0


def test_variants_off_is_linked_as_variants_are(run, program):
    # A static program would call libc directly.
    path = program(
        'char text[8] = "1", *volatile pointer = text; volatile int sum = atoi(pointer);\n'
        'pinfold_region_begin("calls");\n'
        "for (int i = 0; i < 100000; i++) sum += getpagesize() + !!strchr(pointer, 49);\n"
        'pinfold_region_end("calls");'
    )
    off, two = (run(path, machine=X86, cores=3, variants=each) for each in ("off", 2))
    assert off.provenance.sha256["program"] == two.provenance.sha256["program"]
    assert off.regions["calls"].cycles == pytest.approx(two.regions["calls"].cycles, rel=0.05)
