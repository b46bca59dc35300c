# SPDX-License-Identifier: MIT
"""Secure memory views: the cases, with those of compartments; mutants; unchanged programs."""

import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import pinfold
from pinfold.spec.architecture import ARM as ARM_GUEST
from pinfold.spec.point import Point
from pinfold.studies.conformance import cases
from pinfold.studies.papers.smv.workloads import WORKLOADS
from pinfold.support.sources import source

ARM, X86 = MACHINES = "cortex-a7", "cascadelake"
TESTS = Path(__file__).parents[1]
TRESPASS = TESTS / "fixtures/programs/trespass.c"
PEEK = TESTS / "fixtures/programs/peek.c"
ALL = [str(number) for number in cases.VIEWS.cases]
# Hundreds of threads take long on the debug kernel.
QUICK = [name for name in ALL if name not in ("32", "37", "109")]
full = pytest.mark.full


@pytest.mark.parametrize(("machine", "cores"), [(ARM, 4), (X86, 2)])
def test_views_hold(outcomes, machine, cores):
    assert outcomes(QUICK, machine=machine, cores=cores) == dict.fromkeys(QUICK, "passed")


@full
@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize(
    ("cores", "switch"), [(1, "tagged"), (4, "tagged"), (16, "tagged"), (2, "flush")]
)
def test_views_hold_everywhere(outcomes, machine, cores, switch):
    found = outcomes(ALL, machine=machine, cores=cores, view_switch=switch)
    assert found == dict.fromkeys(ALL, "passed")


@full
@pytest.mark.parametrize("machine", MACHINES)
def test_views_hold_on_stock_qemu_with_truly_parallel_cores(outcomes, machine):
    assert outcomes(QUICK, machine=machine, backend="stock-qemu") == dict.fromkeys(QUICK, "passed")


@full
@pytest.mark.parametrize("machine", MACHINES)
def test_the_kernels_selftests_pass_as_far_as_without_views(outcomes, machine):
    names = ["futex", "cow", "mremap_test"]
    assert outcomes(names, machine=machine, cores=2) == dict.fromkeys(names, "passed")


# The case that catches each, and the function that the checker blames.
CAUGHT = {
    "one-asid": ("28", "cpu_v7_switch_mm|switch_mm_irqs_off"),
    "revoke-without-flush": ("29", "smv_arch_unlink"),
}


def test_every_mutant_is_tried_and_applies():
    patches = sorted((TESTS / "fixtures/mutants/views").glob("*.patch"))
    assert [patch.stem for patch in patches] == list(CAUGHT)
    for patch in patches:
        command = ["patch", "--dry-run", "-p1", "-i", patch]
        subprocess.run(command, cwd=source("guest-kernel/smv"), check=True)


@full
@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize("name", list(CAUGHT))
def test_a_mutant_turns_the_suite_red(outcomes, tmp_path, monkeypatch, name, machine):
    tree = shutil.copytree(source("."), tmp_path / "tree")
    patch = TESTS / f"fixtures/mutants/views/{name}.patch"
    subprocess.run(["patch", "-p1", "-i", patch], cwd=tree / "guest-kernel/smv", check=True)
    monkeypatch.setenv("PINFOLD_TREE", str(tree))

    case, culprit = CAUGHT[name]
    found = outcomes([case], machine=machine, cores=2)
    assert found[case] != "passed"
    assert re.search(f"leak: .* changed by ({culprit})", "\n".join(found.values())), found


def reached(record):
    return record.stdout.split()


def test_without_views_a_thread_reaches_everything(run):
    record = run(PEEK)
    assert (reached(record), record.private) == (["main", "heaps", "stacks"], None)
    assert record.regions["program"].view_switches == record.regions["program"].view_faults == 0


@pytest.mark.parametrize(
    ("machine", "share"),
    [
        (ARM, "main"),
        (ARM, "none"),
        (ARM, "main,heaps"),
        (ARM, "stacks"),
        (X86, "none"),
        (X86, "main,heaps,stacks"),
    ],
)
def test_a_thread_reaches_what_is_shared_and_the_result_names_the_rest(run, machine, share):
    record = run(PEEK, machine=machine, thread_views="on", share=share)
    shared = [] if share == "none" else share.split(",")
    assert reached(record) == shared
    assert record.private == [part for part in ("main", "heaps", "stacks") if part not in shared]


def test_libcs_malloc_is_reported_as_shared(run):
    record = run(PEEK, thread_views="on", share="main,malloc")
    assert (reached(record), record.private) == (["main", "heaps"], ["stacks"])


@pytest.mark.parametrize(
    ("way", "exposed"),
    [
        ("own-home", "main"),
        ("read-main", "main"),
        ("home", "main heaps stacks"),
        pytest.param("allocate-in-main", "", marks=full),
        pytest.param("valloc", "main", marks=full),
        pytest.param("given-stack", "main stacks", marks=full),
        pytest.param("in-view-0", "main heaps stacks", marks=full),
        pytest.param("c11", "main heaps stacks", marks=full),
    ],
)
def test_what_another_view_could_reach_is_not_called_private(run, way, exposed):
    record = run(f"{TESTS}/fixtures/programs/exposed.c {way}", cores=1)
    assert reached(record) == exposed.split()
    assert record.private == [part for part in ("main", "heaps", "stacks") if part not in exposed]


@full
def test_what_new_allocates_is_private_in_a_static_link(run, tmp_path):
    text = PEEK.read_text().replace("calloc(1, sizeof(int))", "new int")
    (tmp_path / "peek.cc").write_text(text)
    (tmp_path / "Makefile").write_text("peek: peek.cc\n")
    record = run(tmp_path, machine=X86, cores=1, thread_views="on")
    assert (reached(record), record.private) == (["main"], ["heaps", "stacks"])


def test_a_program_for_the_authors_library_needs_no_main_init(run, tmp_path):
    shutil.copy(TESTS / "fixtures/programs/no_main_init.c", tmp_path)
    (tmp_path / "Makefile").write_text("LDLIBS = -lsmv_lib -lpthread\nno_main_init:\n")
    assert run(tmp_path, cores=1).stdout.split() == ["refused", "reached"]


def test_the_header_alone_gives_a_program_no_views(run, tmp_path):
    (tmp_path / "one.c").write_text(f"#include <smv_lib.h>\n{PEEK.read_text()}")
    assert run(tmp_path / "one.c", cores=1).regions["program"].view_switches == 0


def test_two_lines_give_a_program_views(run, tmp_path):
    text = PEEK.read_text().replace("int main(void) {", "int main(void) {\nsmv_main_init(1);")
    (tmp_path / "two.c").write_text(f"#include <smv_lib.h>\n{text}")
    assert reached(run(tmp_path / "two.c")) == ["main"]


def test_an_executable_gets_them_by_preloading_or_is_refused(cli, tmp_path):
    for name, flags in (("dynamic", []), ("static", ["-static"])):
        subprocess.run([ARM_GUEST.cc, *flags, "-o", tmp_path / name, PEEK], check=True)

    done = cli("run", "dynamic", "--thread-views", "on")
    assert "stdout | main\n" in done.stdout
    assert "kept private: heaps stacks\n" in done.stdout
    for arguments, cause in ((["static"], "is static"), (["dynamic", "--share", "none"], "main")):
        done = cli("run", *arguments, "--thread-views", "on")
        assert (done.returncode, cause in done.stderr) == (2, True)


def test_a_program_that_needs_more_sharing_is_told_where(cli):
    record = cli("run", "dedup", "--thread-views", "on", "--json", "--", "--size", "64K").record
    assert record["verdict"] == "fail"
    assert re.search(r"signal 11.*thread \d+ in view \d+ may not read domain \d+", record["reason"])


@pytest.mark.parametrize(
    ("machine", "program", "share"),
    [
        (ARM, "source", "none"),
        (X86, "dynamic", "main"),
        pytest.param(ARM, "dynamic", "main", marks=full),
        pytest.param(X86, "source", "none", marks=full),
    ],
)
def test_a_refusal_is_logged_with_its_stack(cli, tmp_path, machine, program, share):
    compiler = Point.parse({"workload": "micro", "machine": machine}).profile.architecture.cc
    subprocess.run([compiler, "-funwind-tables", "-o", tmp_path / "dynamic", TRESPASS], check=True)
    command = ["run", TRESPASS if program == "source" else program, "--machine", machine, "--json"]
    record = cli(*command, "--thread-views", "on", "--share", share, "--env", "SMV_DEBUG=1").record

    assert "signal 11" in record["reason"]
    refusal = (
        r"smv: thread \d+ in view 2 was refused 0x\w+ in domain 1, where its view has no access\n"
    )
    assert re.match(refusal, record["stderr"])
    frames = re.findall(r"#\d+ (\S+) \(program\+0x", record["stderr"])
    assert frames[:3] == ["innermost", "middle", "outermost"]


def test_a_program_learns_nothing_of_a_refusal_unless_it_is_being_debugged(cli, run):
    record = cli("run", TRESPASS, "--thread-views", "on", "--json").record
    assert ("signal 11" in record["reason"], record["stderr"]) == (True, "")
    assert not run(TRESPASS, thread_views="on", share="main,stacks", env=("SMV_DEBUG=1",)).stderr


@full
@pytest.mark.parametrize("machine", MACHINES)
def test_apaches_workers_keep_their_heaps_only_with_pools_of_their_own(cli, machine):
    private, shared = (
        cli(
            "run", "httpd", "--machine", machine, "--thread-views", "on", "--json", "--", *args
        ).record
        for args in (
            ["--requests", 50, "--size", "1M", "--pools", each] for each in ("private", "shared")
        )
    )
    assert (private["verdict"], private["private"]) == ("pass", ["heaps", "stacks"])
    assert "may not" in shared["reason"]


@pytest.mark.parametrize("machine", MACHINES)
def test_a_flush_at_each_switch_costs_tlb_misses(run, machine):
    command = "handoff --items 300 --consumers 2 --depth 1"
    tagged, flush = (
        run(command, machine=machine, cores=1, view_switch=how).regions["handoff"]
        for how in ("tagged", "flush")
    )
    assert min(tagged.view_switches, flush.view_switches) >= 300
    added = flush.tlb_invalidations - tagged.tlb_invalidations
    assert added == pytest.approx(flush.view_switches, rel=0.05)
    # At the least the thread's code, data, stack and queue, and the kernel's way back to it.
    assert flush.tlb_misses - tagged.tlb_misses > 5 * flush.view_switches
    assert tagged.view_faults > 0


def test_a_thread_that_waits_for_its_core_does_not_stall_the_master(run):
    # If it held mmap_lock, the master would wait until a timer tick, which is 9 million cycles.
    for seed in (1, 2):
        record = run(TESTS / "fixtures/programs/crowd.c", thread_views="on", seed=seed)
        assert record.regions["start"].cycles < 3_000_000


@pytest.mark.parametrize(
    ("command", "share"),
    [
        ("dedup --size 128K", "main,heaps"),
        ("montecarlo --swaptions 4 --trials 100", "main"),
        ("frames --frames 4 --side-bits 7", "main"),
        ("stencil --side 128", "main"),
    ],
)
def test_views_do_not_change_what_a_workload_computes(run, command, share):
    plain, viewed = run(command, cores=2), run(command, cores=2, thread_views="on", share=share)
    assert "checksum" in plain.stdout
    assert viewed.stdout == plain.stdout
    assert viewed.regions["parallel"].view_switches >= 4


def test_only_the_unprotected_server_leaks_its_key(cli, tmp_path):
    text = source("experiments/isolation.toml").read_text()
    text = text.replace('"]\n', '", "--requests", "20"]\ncores = 2\n', 1)
    (tmp_path / "e.toml").write_text(text)
    assert cli("sweep", "e.toml").returncode == 0

    outputs = sorted(tmp_path.glob("e-results/points/*/stdout"))
    assert ["key leaked" in path.read_text() for path in outputs] == [True, *[False] * 4]
    rows = pinfold.load(tmp_path / "e-results").query("region == 'requests'")
    assert list(rows.kept_private) == ["", "", "heaps stacks", "", ""]


@full
@pytest.mark.parametrize("machine", MACHINES)
def test_reproduce_runs_every_workload(cli, tmp_path, machine):
    done = cli("reproduce", "SMV", "--machine", machine, "--seeds", 1, "-o", "out")
    rows = pinfold.load(tmp_path / "out/overhead").query("region != 'program'")
    claims = pd.read_csv(tmp_path / "out/claims.csv")

    assert done.returncode == 0, done.stderr
    assert all(each.program in done.stdout for each in WORKLOADS.values())
    assert len(re.findall("(?:holds|DOES NOT HOLD) +[01] of 1", done.stdout)) == len(claims) == 7
    assert list(rows.view_switches > 0) == list(rows["mode"].str.match("tagged|flush"))
    assert (tmp_path / "out/overhead.png").stat().st_size > 1000
