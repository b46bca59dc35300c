# SPDX-License-Identifier: MIT
"""Reading what a kernel's own tests print, and refusing kernels and names that cannot work."""

from pathlib import Path

import pytest

from pinfold.boot.building import kernels_of
from pinfold.boot.contents import Contents
from pinfold.mechanisms.table import why_kernel_cannot
from pinfold.spec.point import Point
from pinfold.studies.conformance.kunit import parse_log
from pinfold.studies.conformance.plan import Selection
from pinfold.studies.conformance.selftests import judge_output

ZIMAGE = bytes(0x24) + (0x016F2818).to_bytes(4, "little")

# As Documentation/dev-tools/ktap.rst lays it out. Older releases put a dash before each name.
KUNIT_LOG = """KTAP version 1
1..3
    KTAP version 1
    # Subtest: sums
    1..4
    ok 1 small
    # large: EXPECTATION FAILED at lib/sums.c:12
    Expected sum == 4, but
    not ok 2 large
        # Subtest: each
        ok 1 first
    ok 3 - each
    ok 4 huge # SKIP too slow
# sums: pass:2 fail:1 skip:1 total:4
not ok 1 sums
    # Subtest: broken
    # broken: failed to initialize (-12)
not ok 2 broken
    # Subtest: empty
ok 3 empty # SKIP
"""


def test_each_kunit_case_is_a_result():
    log = "".join(f"[    0.123456] {line}\r\n" for line in KUNIT_LOG.splitlines())
    assert list(parse_log(log)) == [
        ("sums.small", "passed", ""),
        ("sums.large", "failed", "EXPECTATION FAILED at lib/sums.c:12"),
        ("sums.each", "passed", ""),
        ("sums.huge", "skipped", "too slow"),
        ("broken", "failed", "failed to initialize (-12)"),
        ("empty", "skipped", ""),
    ]


@pytest.mark.parametrize(
    ("status", "output", "outcome", "detail"),
    [
        (0, "1..2\nok 1 a\nok 2 # SKIP b\n", "passed", "1 passed, 1 skipped"),
        (0, "all is well\n", "passed", ""),
        (0, "ok 1 a\nnot ok 2 b\n", "failed", "1 of 2 failed, first 'b'"),
        (139, "ok 1 a\n", "failed", "it exited with 139"),
        (0, "ok 1 # SKIP a\n", "skipped", "1 skipped"),
        (4, "needs NUMA\n", "skipped", "it skipped itself"),
        (0, "1..0 # SKIP nothing\n", "skipped", "it skipped itself"),
    ],
)
def test_a_selftest_is_judged_by_its_status_and_its_lines(status, output, outcome, detail):
    assert judge_output(status, output) == (outcome, detail)


def test_lists_of_selftests_are_split_but_arguments_are_not():
    typed = ["mm:cow, timers", "mm:run_vmtests.sh -t a,b"]
    selection = Selection.parse((), typed)
    assert (selection.names, selection.selftests) == ([], ["mm:cow", "timers", typed[1]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run empty --kernel-image text", "is no bootable image"),
        ("run empty --kernel-image .", "is not a file"),
        ("run empty --kernel-image zImage --machine cascadelake", "is for arm"),
        ("run empty --kernel-image zImage --kernel-config debug", "is built already"),
        ("run empty --kernel-image zImage --gdb", "needs a vmlinux"),
        ("test --kernel-image zImage --kunit list*", "not an image"),
        ("test --kunit a=b", "is no suite's name"),
    ],
)
def test_what_cannot_work_is_refused_before_any_build(invoke, arguments, message):
    Path("zImage").write_bytes(ZIMAGE)
    Path("text").write_text("no kernel")
    status, said = invoke(*arguments.split())
    assert (status, message in " ".join(said.split())) == (2, True), said


@pytest.mark.parametrize(
    ("workload", "options", "lacking"),
    [
        ("sort", {}, None),
        ("pools", {}, "shreds"),
        ("sort", {"thread_views": "on"}, "views"),
        ("sort", {"thread_views": "off"}, None),
        (str(Path(__file__).parents[1] / "fixtures/programs/salus/alike.c"), {}, "compartments"),
    ],
)
def test_a_kernel_without_the_patches_names_what_it_lacks(tmp_path, workload, options, lacking):
    (tmp_path / "zImage").write_bytes(ZIMAGE)
    point = Point.parse({"workload": workload, "kernel_image": str(tmp_path / "zImage"), **options})
    why = why_kernel_cannot(point, kernels_of([point])[0], Contents().of(point))
    assert (why and why.partition(" need pinfold's patches")[0]) == lacking
