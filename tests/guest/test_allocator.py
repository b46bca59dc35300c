# SPDX-License-Identifier: MIT
"""The baseline has the same allocator and paging as a policy that protects, and that is quick."""

from pathlib import Path

import pytest

from pinfold.build import scompiler
from pinfold.build.compiler import cc
from pinfold.build.steps import step
from pinfold.spec.architecture import ARM
from pinfold.spec.point import profile_of

PROGRAM = Path(__file__).parents[1] / "fixtures/programs/allocations.c"
MACHINES = ["cortex-a7", "cascadelake"]


def cycles(run, program, machine, policy):
    regions = run(program, machine=machine, policy=policy, cores=1).regions
    return {name: each.cycles for name, each in regions.items() if name != "program"}


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("shred-cc", marks=pytest.mark.full)])
@pytest.mark.parametrize("machine", MACHINES)
def test_without_an_entry_or_exit_none_and_lru_agree(run, tmp_path, machine, compiler):
    program = PROGRAM
    if compiler == "shred-cc":
        program = tmp_path / "program"
        architecture = profile_of(machine).architecture
        step([*scompiler.shred_cc(architecture), "-O2", PROGRAM, "-o", program])
    none, lru = (cycles(run, program, machine, policy) for policy in ("none", "lru"))

    assert len(none) == 14
    if compiler == "shred-cc":
        # A protected pool also holds the secure stack, so the driver searches other gaps.
        assert none.pop("pairs_3000") == pytest.approx(lru.pop("pairs_3000"), rel=0.1)
    assert none == pytest.approx(lru, rel=0.05)


def test_another_compilers_shreds_get_libshreds_allocator_from_shred_cc(run, program, tmp_path):
    path = program("return shred_enter(1) || !spool_alloc(8) || shred_exit();")
    step(cc(ARM, "-c", path, "-o", tmp_path / "plain.o"))
    step([*scompiler.shred_cc(ARM), tmp_path / "plain.o", "-o", tmp_path / "mixed"])

    assert run(tmp_path / "mixed", cores=1).regions["program"].retags == 1


@pytest.mark.parametrize("machine", MACHINES)
def test_a_small_block_costs_little_more_than_three_times_libcs(run, machine):
    seen = cycles(run, PROGRAM, machine, "lru")
    ratios = {size: seen[f"pairs_{size}"] / seen[f"libc_{size}"] for size in (16, 64, 256)}
    # On x86 each of a pair's two locked instructions waits for the stores before it.
    assert max(ratios.values()) <= (3 if machine == "cortex-a7" else 3.5), ratios
