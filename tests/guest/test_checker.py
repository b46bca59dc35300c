# SPDX-License-Identifier: MIT
"""The stale-entry checker, on a user's module that forgets to invalidate and on correct kernels."""

import re
from pathlib import Path

import pytest
from covering import quick_if

from pinfold.boot.simulator import why_unsupported
from pinfold.spec.point import Point
from pinfold.support import sources

TESTS = Path(__file__).parents[1]
MODULE = TESTS / "fixtures/modules/forgetful"
ORDINARY_TAG = {"cortex-a7": 1, "cascadelake": 0, "cortex-a53-poe": 0}
CLOSED_TAG = {"cortex-a7": 15, "cascadelake": 15, "cortex-a53-poe": 7}
# How many pools these make by default. The other workloads fit every machine's domains.
POOLS = {"grow": 10, "plugins": 16, "tenants": 32, "sessions": 33}

pytestmark = pytest.mark.parametrize("machine", list(ORDINARY_TAG))


@pytest.fixture
def revoke(cli, machine):
    def run(words, *options):
        options = ["--machine", machine, "--cores", 2, "--module", MODULE, *options]
        return cli("run", TESTS / "fixtures/programs/revoke.c", *options, "--", *words.split())

    return run


@pytest.mark.parametrize(("words", "writer"), [("retag", 1), ("retag migrate", 0)])
def test_a_forgotten_invalidation_really_leaks(revoke, machine, words, writer):
    done = revoke(words, "--json")
    address, outcome = done.record["stdout"].split()
    (leak,) = done.record["leaks"]

    assert (done.returncode, done.record["verdict"], outcome) == (1, "leak", "written")
    assert done.record["regions"] == {}
    assert (leak["core"], leak["address"], leak["access"]) == (1, int(address, 16), "write")
    assert leak["cached"]["tag"] == ORDINARY_TAG[machine]
    assert leak["current"]["tag"] == CLOSED_TAG[machine]
    assert (leak["granted"], leak["changed_on_core"]) == (True, writer)
    assert re.fullmatch(r"forgetful_retag[\w.]*\+0x\w+ \[forgetful\]", leak["function"])


def test_the_report_can_be_read_without_json(revoke):
    said = " ".join(revoke("protect").stdout.split())
    assert re.search(
        r"verdict: leak \(a stale TLB entry on core 1 allows a write of 0x\w+; "
        r"cached: (domain 1|key 0), rw., at 0x\w+; current: \1, r-., at 0x\w+; "
        r"changed by forgetful_protect",
        said,
    )


def test_eviction_does_not_hide_it(revoke):
    record = revoke("retag evict", "--json").record
    assert (record["verdict"], record["stdout"].split()[1]) == ("leak", "denied")
    assert [leak["granted"] for leak in record["leaks"]] == [False]


# Linux makes a protected page writable again at the fault, as for copy-on-write.
@pytest.mark.parametrize(("words", "outcome"), [("retag", "denied"), ("protect", "written")])
def test_with_the_invalidation_it_passes(revoke, words, outcome):
    record = revoke(f"{words} invalidate migrate", "--json").record
    assert (record["verdict"], record["stdout"].split()[1]) == ("pass", outcome)


@pytest.fixture
def sloppy(cli, machine):
    def run(*arguments):
        options = [
            "--machine",
            machine,
            "--cores",
            2,
            "--module",
            TESTS / "fixtures/modules/sloppy",
        ]
        return cli(
            "run", TESTS / "fixtures/programs/sloppy.c", *options, "--json", "--", *arguments
        ).record

    return run


def test_each_kind_of_bug_is_caught_and_explained(sloppy, machine):
    record = sloppy()
    names = {int(at, 16): name for name, at in map(str.split, record["stdout"].splitlines())}
    # On ARM, a table serves two sections, and each is reported.
    leaks = [leak for leak in record["leaks"] if leak["address"] - (1 << 20) not in names]
    found = {names.get(leak["address"], "vmalloc"): leak for leak in leaks}

    def has(stack, function):
        return any(frame.startswith(function) for frame in stack)

    assert (record["verdict"], record["exit_code"], len(leaks)) == ("leak", 0, len(names))
    assert {name: leak["kind"] for name, leak in found.items() if leak["kind"] != "access"} == {
        "frame": "free",
        "table": "free",
        "pending": "return",
        **({"architecture": "lost write"} if machine == "cascadelake" else {}),
    }
    assert {name for name, leak in found.items() if leak["walk_cache"]} == {"table", "walk-cache"}
    assert [name for name, leak in found.items() if leak["kernel_page"]] == ["vmalloc"]
    for name, caller in {
        "workqueue": "worker_thread",
        "kthread": "kthread",
        "timer": "handle_softirqs",
        "exit": "do_exit",
        "blocking": "sloppy_ioctl",
    }.items():
        assert has(found[name]["change_stack"], caller), found[name]
    assert has(found["frame"]["stack"], "sloppy_free_frame")
    assert has(found["frame"]["stack"], "main+")
    assert found["blocking"]["core"] == 1
    if machine != "cascadelake":
        assert [each["reason"] for each in found["architecture"]["missed"]] == ["not completed"]


def test_the_twin_of_each_bug_passes(sloppy):
    record = sloppy("right")
    assert (record["verdict"], len(record["stdout"].splitlines())) == ("pass", 11), record["reason"]


def test_it_is_silent_while_linux_ages_pages(run, machine):
    assert int(run(TESTS / "fixtures/programs/aging.c", machine=machine, cores=2).stdout) > 100


@pytest.mark.full
def test_stock_qemu_hides_it(revoke):
    record = revoke("retag", "--json", "--backend", "stock-qemu").record
    assert (record["verdict"], record["stdout"].split()[1]) == ("pass", "denied")


@pytest.mark.parametrize("cores", [quick_if(cores == 4, cores) for cores in (1, 4)])
def test_it_is_silent_while_linux_races_with_its_threads(run, machine, cores):
    assert int(run(TESTS / "fixtures/programs/races.c", machine=machine, cores=cores).stdout) > 10


@pytest.mark.full
def test_a_walk_of_the_tables_is_no_access_to_the_page_with_their_address(run, machine):
    assert run(TESTS / "fixtures/programs/low_addresses.c", machine=machine, cores=1).leaks == []


@pytest.mark.full
@pytest.mark.parametrize("workload", list(sources.workloads()))
def test_it_is_silent_on_every_workload(run, machine, workload):
    point = Point.parse({"workload": workload, "machine": machine})
    if reason := why_unsupported(point):
        pytest.skip(reason)
    # Under eager, every shred retags its pool. Without a shred, no policy is ever asked.
    has_shreds = run(workload, machine=machine, policy="eager").regions["program"].retags
    policies = list(sources.policies()) if has_shreds else ["eager"]
    if POOLS.get(workload, 0) > point.domain_count:
        policies.remove("static")
    leaks = {each: run(workload, machine=machine, policy=each).leaks for each in policies}
    assert leaks == {each: [] for each in policies}


def test_it_changes_no_count(run, machine):
    command = "pools --threads 4 --pools 8 --shreds 100 --preempt 30"
    on, off = (run(command, machine=machine, domains=2, checker=each) for each in ("on", "off"))
    assert on.regions == off.regions


@pytest.mark.parametrize(
    "policy",
    [quick_if(each in ("none", "eager", "lazy", "forecast"), each) for each in sources.policies()],
)
def test_a_scanner_finds_the_secret_only_without_protection(run, machine, policy):
    said = run("scanner", machine=machine, policy=policy, cores=2).stdout
    scans = re.findall(r"(\d+) copies in (\d+) pages", said)
    assert [int(copies) > 0 for copies, _ in scans] == [policy == "none"] * 2
    assert all(int(pages) > 100 for _, pages in scans)
