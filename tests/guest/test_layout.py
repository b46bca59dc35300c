# SPDX-License-Identifier: MIT
"""A seed moves what is arbitrary, and a shared boot changes nothing."""

from statistics import fmean

import pytest

import pinfold
from pinfold.backends.qemu import run as qemu
from pinfold.boot.building import build_guests
from pinfold.results.manifest import point_folders
from pinfold.results.record import read_record
from pinfold.spec.point import Point

POOLS = "--threads 4 --pools 16 --shreds 50 --work 20"


def swept(folder, text):
    (folder / "e.toml").write_text(text)
    pinfold.run_sweep(folder / "e.toml", folder / "out", jobs=1, fresh=True)
    return [read_record(each) for each in point_folders(folder / "out")]


@pytest.mark.parametrize("machine", ["cortex-a7", "cascadelake"])
def test_a_copy_of_a_booted_machine_gives_what_a_boot_of_its_own_does(tmp_path, machine):
    axes = "[axes]\npolicy = ['eager', 'lru']\nseed = [1, 7]\n"
    text = f"workload = 'pools'\nargs = '{POOLS}'\nmachine = '{machine}'\n{axes}"
    records = swept(tmp_path, text)
    assert len({record.regions["loop"].cycles for record in records}) == 4
    (guest,) = build_guests([Point.parse(records[-1].provenance.point)])
    assert records[-1].regions == qemu.run_guest(guest).regions
    first, *_, last = point_folders(tmp_path / "out")
    for log in ((folder / "kernel.log").read_text() for folder in (first, last)):
        assert log.count("Linux version") == log.count("reboot: Restarting") == 1


@pytest.mark.full
def test_a_run_that_hangs_or_crashes_leaves_nothing_to_the_next(tmp_path, program):
    program("puts(argv[1]); if (*argv[1] == 'c') abort(); while (*argv[1] == 'h') continue;")
    axes = "[axes]\nhow = ['first', 'crash', 'second', 'hang', 'third']\n"
    records = swept(
        tmp_path, f"workload = 'program.c'\nargs = '{{how}}'\ncores = 1\ntimeout = 20\n{axes}"
    )
    assert [each.verdict for each in records] == ["pass", "fail", "pass", "timeout", "pass"]
    assert [each.stdout for each in records[::2]] == ["first\n", "second\n", "third\n"]


def test_seeds_undo_a_conflict_that_only_the_linker_made(tmp_path):
    """The Cortex-A7's L1I holds 8 lines that begin pages, and these are 9."""
    hot = "".join(
        f'__attribute__((noipa, aligned(4096))) void f{n}(void) {{ __asm__("nop"); }}\n'
        for n in range(9)
    )
    calls = "".join(f"f{n}();" for n in range(9))
    (tmp_path / "hot.c").write_text(
        f'#include <pinfold/region.h>\n{hot}int main(void) {{ pinfold_region_begin("loop");'
        f'for (int i = 0; i < 5000; i++) {{ {calls} }} pinfold_region_end("loop"); }}'
    )
    records = swept(tmp_path, "workload = 'hot.c'\ncores = 1\n[axes]\nseed = [1, 2, 3, 4]\n")
    as_linked, *moved = (record.regions["loop"].l1i_misses for record in records)
    assert as_linked > 5000 > 2 * fmean(moved)


def test_a_seed_moves_the_stack_and_the_timers_phase(tmp_path, program):
    source = program(
        'struct timespec t; clock_gettime(1, &t); printf("%p %ld", &t, t.tv_nsec / 500000);'
    )
    source.write_text(f"#include <time.h>\n{source.read_text()}")
    records = swept(tmp_path, "workload = 'program.c'\ncores = 1\n[axes]\nseed = [1, 2, 4]\n")
    for values in zip(*(record.stdout.split() for record in records), strict=True):
        assert len(set(values)) == 3
