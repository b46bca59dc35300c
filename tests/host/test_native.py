# SPDX-License-Identifier: MIT
"""The back end that runs a program on the host. No test here depends on how quick that is."""

import subprocess
from pathlib import Path

import pytest

import pinfold
from pinfold.build.compiler import cc
from pinfold.spec.architecture import X86
from pinfold.support import host

pytestmark = pytest.mark.skipif(not host.is_x86(), reason="the host is no x86")
CHECKS = Path(__file__).parents[1] / "fixtures/programs/user_mode.c"
NATIVE = ("--backend", "native", "--host-runs", 3, "--json")
MARKS = r"""
    pinfold_region_begin("sleep");
    usleep(20000);
    pinfold_metric("answer", 42);
    for (int i = 1; i <= 100; i++) pinfold_sample("each", i);
    pinfold_region_end("sleep");
    if (!fork()) {
        pinfold_region_begin("child");
        pinfold_region_end("child");
        _exit(0);
    }
    int wait(int *), status;
    wait(&status);
    pinfold_region_begin("open");
    printf("%ld %s\n", sysconf(_SC_NPROCESSORS_ONLN), getenv("PATH") ?: "no path");"""


@pytest.mark.parametrize("link", [None, "-pie", "-static"])
def test_regions_and_numbers_are_measured(cli, program, tmp_path, link):
    path = program(MARKS)
    if link:
        subprocess.run(cc(X86, link, "-o", tmp_path / "built", path), check=True)
    record = cli("run", tmp_path / "built" if link else path, "--cores", 1, *NATIVE).record
    sleep, runs = record["regions"]["sleep"], record["provenance"]["cycles_of_runs"]["sleep"]

    assert set(record["regions"]) == {"program", "sleep", "child"}
    assert 0.02 <= sleep["numbers"]["seconds"] <= record["regions"]["program"]["numbers"]["seconds"]
    assert (sleep["numbers"]["answer"], sleep["numbers"]["each.p50"]) == (42, 50)
    assert (sleep["cycles"], sleep["instructions"]) == (sorted(runs)[1], None)
    assert record["stdout"].endswith(" no path\n" if link else "1 no path\n")
    assert record["timing"] == "measured"
    assert "with your rights" in record["warnings"][-1]
    assert "'open' is left out" in record["warnings"][0]


def test_a_mark_keeps_the_registers_and_the_red_zone(cli, tmp_path):
    (tmp_path / "leaf.c").write_text("""
        #include <pinfold/region.h>
        __attribute__((noinline)) static long leaf(long a, long b, long c, long d, double e) {
          volatile long zone[12] = {[0] = a, [11] = b};
          pinfold_region_begin("leaf");
          pinfold_region_end("leaf");
          return zone[0] + zone[11] + c + d + e;
        }
        int main(int one, char **words) { return leaf(one, 2 * one, 3 * one, 4, one) != 11; }
    """)
    assert cli("run", "leaf.c", *NATIVE).record["verdict"] == "pass"


def test_each_run_has_fresh_inputs_and_leaves_the_users_alone(cli, program, tmp_path):
    (tmp_path / "data.txt").write_text("1")
    path = program("""
        int file = open("data.txt", O_RDWR);
        char first;
        return read(file, &first, 1) != 1 || first != '1' || pwrite(file, "2", 1, 0) != 1;""")

    assert cli("run", path, "--file", "data.txt", *NATIVE).record["verdict"] == "pass"
    assert (tmp_path / "data.txt").read_text() == "1"


@pytest.mark.parametrize(
    ("body", "verdict", "reason"),
    [("return 3;", "fail", "3"), ("abort();", "fail", "signal 6"), ("pause();", "timeout", "1 s")],
)
def test_a_bad_run_has_a_verdict_and_no_numbers(cli, program, body, verdict, reason):
    record = cli("run", program(body), "--timeout", 1, *NATIVE).record
    assert (record["verdict"], record["regions"]) == (verdict, {})
    assert reason in record["reason"]


@pytest.mark.parametrize("mechanism", ["mprotect", "pkeys"])
def test_a_library_protects_on_the_host(cli, program, mechanism):
    peek = program(
        "shred_enter(0); int *p = spool_alloc(4); shred_exit(); return *(volatile int *)p;"
    )
    record = cli("run", peek, "--mechanism", mechanism, *NATIVE).record

    if mechanism == "pkeys" and not host.has_keys():
        assert record["verdict"] == "unsupported"
        return
    assert "signal 11" in record["reason"]
    assert cli("run", peek, "--policy", "none", *NATIVE).record["verdict"] == "pass"
    assert cli("run", CHECKS, "--mechanism", mechanism, *NATIVE, "--", "signals").returncode == 0


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["pools"], "Use --mechanism"),
        (["handoff"], "views need a guest's kernel"),
        (["empty", "--machine", "cortex-a7"], "x86"),
        (["empty", "--kernel-config", "debug"], "--kernel-config needs a guest"),
        (["httpd"], "httpd needs a guest"),
    ],
)
def test_what_needs_a_guest_is_unsupported(cli, arguments, reason):
    done = cli("run", *arguments, *NATIVE)
    assert (done.returncode, done.record["verdict"]) == (3, "unsupported")
    assert reason in done.record["reason"]


def test_a_sweep_measures_again_and_draws(cli, runs, tmp_path):
    (tmp_path / "e.toml").write_text(
        'workload = "pools"\nargs = "--shreds 50"\nbackend = "native"\nmechanism = "mprotect"\n'
        'host_runs = 1\nseeds = 2\n[axes]\npolicy = ["none", "lru"]\n'
    )
    assert cli("sweep", "e.toml", "-o", "out").returncode == 0
    first = runs(tmp_path / "out")
    table = pinfold.run_sweep(tmp_path / "e.toml", tmp_path / "out")

    assert not set(first.values()) & set(runs(tmp_path / "out").values())
    assert set(table.timing) == {"measured"}
    assert cli("table", "out", "--baseline", "policy=none", "-o", "t.md").returncode == 0
    assert "measured" in (tmp_path / "t.md").read_text()
    assert cli("report", "out").returncode == 0
    assert cli("compare", "out", "out", "--fail-if", "cycles>+5%").returncode == 0
