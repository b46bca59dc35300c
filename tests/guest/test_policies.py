# SPDX-License-Identifier: MIT
"""Policies in the real kernel: their traces, their axes, and users' own."""

import re
from pathlib import Path

import pytest
from covering import quick_if

import pinfold
from pinfold.backends.dispatch import run_guest
from pinfold.boot.building import build_guests
from pinfold.lab.replay import run_replay
from pinfold.results.statistics import Interval
from pinfold.spec.point import Point, profile_of
from pinfold.support import sources

ARM, X86, ARM64 = MACHINES = "cortex-a7", "cascadelake", "cortex-a53-poe"
TESTS = Path(__file__).parents[1]
ERRATIC, LAWLESS, INFORMED = (
    str(TESTS / f"fixtures/policies/{name}.c") for name in ("erratic", "lawless", "informed")
)
HINTS = TESTS / "fixtures/programs/hints.c"
PROTECTING = [name for name in sources.policies() if name != "none"]
REPLAYED_QUICKLY = {ARM: ("eager", ERRATIC), X86: ("forecast", INFORMED), ARM64: ("forecast",)}
# More threads than cores, more cores than domains, and pools on both sides of every threshold.
CROWDED = "pools --threads 6 --pools 9 --skew 80 --spread 6 --shreds 60 --preempt 30"


def run_once(command, trace=None, **options):
    workload, *args = str(command).split()
    (guest,) = build_guests([Point.parse({"workload": workload, "args": args, **options})])
    return run_guest(guest, trace=trace)


def assert_replays_exactly(trace, record, policy):
    decisions = len(re.findall(r",(open|close|wait|refuse),", trace.read_text()))
    replayed = run_replay(trace, [policy], {})

    assert decisions > 6
    assert (replayed.kernel.decisions, replayed.kernel.differs_at) == (decisions, None)
    if record.regions:
        assert replayed.policies[policy].retags == record.regions["program"].retags


@pytest.mark.parametrize(
    ("machine", "policy"),
    [
        quick_if(policy in REPLAYED_QUICKLY[machine], machine, policy)
        for machine in MACHINES
        for policy in [*PROTECTING, ERRATIC, INFORMED]
    ],
)
def test_a_replay_makes_the_kernels_decisions(tmp_path, machine, policy):
    trace = tmp_path / "trace.csv"
    record = run_once(CROWDED, trace, machine=machine, policy=policy, domains=3, seed=7)

    assert record.verdict == ("fail" if policy == "static" else "pass")
    assert (",refuse," if policy == "static" else ",wait,") in trace.read_text()
    assert ",ahead," in trace.read_text() or policy != ERRATIC
    assert_replays_exactly(trace, record, policy)


@pytest.mark.full
@pytest.mark.parametrize("policy", PROTECTING)
@pytest.mark.parametrize("machine", MACHINES)
def test_it_does_so_with_every_domain_and_other_axes(tmp_path, machine, policy):
    trace = tmp_path / "trace.csv"
    pools = profile_of(machine).architecture.free_domains if policy == "static" else 40
    options = {"cores": 16, "flush": "asid", "open": "fault"}
    command = f"tenants --tenants {pools} --requests 100"
    record = run_once(command, trace, machine=machine, policy=policy, **options)

    assert record.verdict == "pass"
    assert_replays_exactly(trace, record, policy)


@pytest.mark.parametrize("machine", MACHINES)
def test_it_does_so_with_further_address_spaces(tmp_path, machine):
    trace, options = tmp_path / "trace.csv", {"domains": 2, "address_spaces": 3}
    record = run_once(CROWDED, trace, machine=machine, policy="vdom", **options)

    assert record.verdict == "pass"
    assert_replays_exactly(trace, record, "vdom")


@pytest.mark.parametrize("machine", MACHINES)
def test_a_thread_moves_to_another_address_space_in_place_of_evicting(run, tmp_path, machine):
    command = "pools --pools 6 --in-turn 1 --shreds 300 --work 2"
    options = {"machine": machine, "cores": 1, "domains": 2, "policy": "vdom"}
    one, three = (run(command, address_spaces=n, **options).regions["loop"] for n in (1, 3))
    run_once(command, tmp_path / "t.csv", **options)
    replayed = pinfold.replay(tmp_path / "t.csv", "vdom", address_spaces=3, region="loop")

    assert (one.retags, one.view_switches) == (600, 0)
    assert (three.retags, replayed.retags["vdom"]) == (0, 0)
    assert 150 == replayed.space_switches["vdom"] <= three.view_switches < 155
    assert three.cycles < one.cycles


@pytest.mark.parametrize("machine", [quick_if(each == ARM64, each) for each in MACHINES])
def test_pools_have_room_when_an_unlimited_stack_moves_the_mappings(run, program, machine):
    path = program("""
        struct rlimit unlimited = {RLIM_INFINITY, RLIM_INFINITY};
        if (argc == 1 && !setrlimit(RLIMIT_STACK, &unlimited)) execl(*argv, *argv, "again", NULL);
        return argc == 1 || shred_enter(1) || !memset(spool_alloc(8), 1, 8) || shred_exit();""")
    assert run(path, machine=machine, address_spaces=2).regions["program"].view_switches > 0


@pytest.mark.full
@pytest.mark.parametrize("machine", [ARM, X86])
def test_a_hit_adds_at_most_two_and_a_half_system_calls(run, machine):
    """On ARM the mean lies at that bound, and a kernel's layout moves it to either side."""

    def calls_in_a_hit(seed):
        def regions(command, policy):
            return run(command, machine=machine, cores=1, policy=policy, seed=seed).regions

        command = "pools --pools 4 --in-turn 1 --shreds 2000 --work 1"
        plain, hits = (regions(command, each)["loop"].cycles for each in ("none", "lru"))
        micro = regions("micro", "none")
        call = (micro["getpid"].cycles - micro["marks"].cycles) / 200
        return (hits - plain) / 2000 / call

    assert 1 < Interval.of(map(calls_in_a_hit, range(1, 9))).low <= 2.5


@pytest.mark.parametrize(
    "options", [{"machine": ARM}, {"machine": X86}, {"machine": X86, "mechanism": "pkeys"}], ids=str
)
def test_a_hint_goes_with_one_entry(run, options):
    assert run(HINTS, policy=INFORMED, cores=1, **options).stdout == "60\n"


@pytest.mark.parametrize("machine", [ARM, X86])
def test_it_does_so_in_a_program_from_the_compiler(cli, run, tmp_path, machine):
    assert cli("cc", "--machine", machine, "-O2", HINTS, "-o", "hints").returncode == 0
    assert run(tmp_path / "hints", machine=machine, policy=INFORMED, cores=1).stdout == "60\n"


@pytest.mark.parametrize("machine", MACHINES)
def test_pools_that_are_tagged_ahead_share_a_flush(run, machine):
    command = "pools --pools 40 --in-turn 1 --shreds 800 --work 2"
    options = {"machine": machine, "cores": 1, "flush": "asid"}
    alone, shared = (run(command, policy=p, **options).regions["loop"] for p in ("lru", "sequence"))

    assert shared.retags > 0.9 * alone.retags
    assert shared.tlb_invalidations < 0.4 * alone.tlb_invalidations


def test_a_trace_has_entries_exits_switches_and_migrations_of_each_process(cli, program, tmp_path):
    body = """
        int child = fork();
        for (unsigned long cores = 1; cores <= 2; cores++) {
          shred_enter(7);
          syscall(241 /* sched_setaffinity */, 0, sizeof cores, &cores);
          usleep(1000);
          shred_exit();
        }
        if (child) usleep(20000);"""
    source = program(body)
    assert (
        cli("run", source, "--policy", "lru", "--cores", 2, "--trace", "out/t.csv").returncode == 0
    )
    events = re.findall(r"(?m)^\d+,\d+,(\w+),", (tmp_path / "out/t.csv").read_text())

    assert [events.count(kind) for kind in ("start", "enter", "exit")] == [2, 4, 4]
    assert events.count("migrate") >= 2
    assert events.count("suspend") == events.count("resume") + events.count("migrate") >= 6
    assert re.search(
        r"lru makes the same \d+ decisions as the kernel\n", cli("replay", "out/t.csv").stdout
    )


@pytest.mark.parametrize("machine", MACHINES)
def test_flush_and_open_are_axes_of_their_own(run, machine):
    def loop(**options):
        command = "pools --pools 2 --in-turn 1 --pool-size 32K --shreds 100 --work 9 --between 20"
        return run(command, machine=machine, cores=1, domains=1, **options).regions["loop"]

    page = loop(policy="released", flush="page")
    asid = loop(policy="lru", flush="asid", open="fault")
    everything = loop(policy="lazy", flush="all", open="entry")

    assert [each.domain_faults for each in (page, asid, everything)] == [100, 100, 0]
    assert page.tlb_invalidations >= 1600 > 400 > asid.tlb_invalidations >= 100
    assert page.tlb_misses + 1800 < asid.tlb_misses < everything.tlb_misses - 100


def test_a_wrong_answer_fails_the_run_with_the_rule(cli, tmp_path):
    (tmp_path / "my.c").write_text(
        '#include "policy.h"\n'
        "static struct pf_choice place(const struct pf_request *r) { return pf_answer(0); }\n"
        "const struct pf_policy PF_POLICY = {.place = place};\n"
    )
    done = cli("run", "pools", "--policy", "my.c", "--cores", 1, "--json")

    assert (done.returncode, done.record["verdict"]) == (1, "fail")
    assert done.record["reason"].startswith("the policy answered 0 for pool 1 on core 0, but its")
    assert "but its victim is not" in cli("test", "--policy", "my.c", "--case", 3).stdout


@pytest.mark.parametrize("machine", [quick_if(True, ARM), quick_if(False, X86)])
def test_an_index_past_the_notes_traps(tmp_path, machine):
    (tmp_path / "my.c").write_text(
        '#include "policy.h"\n'
        "static struct pf_choice place(const struct pf_request *r) {\n"
        "  return pf_take(r, r->history->notes[PF_NOTES + r->pool]);\n}\n"
        "const struct pf_policy PF_POLICY = {.place = place};\n"
    )
    record = run_once("pools", policy=str(tmp_path / "my.c"), machine=machine)

    assert record.verdict == "panic"
    assert "past the end of an array" in record.warnings[0]


def reads(record):
    return dict(
        zip(("own", "refused", "foreign"), map(int, record.stdout.split()[::2]), strict=True)
    )


@pytest.mark.parametrize(
    ("machine", "domains", "seed"),
    [
        quick_if((machine, domains, seed) == (ARM, 3, 1), machine, domains, seed)
        for machine in (ARM, X86)
        for domains in (1, 3, 11)
        for seed in (1, 2, 3)
    ],
)
def test_the_invariant_holds_under_a_policy_that_answers_anything(machine, domains, seed):
    options = {"machine": machine, "domains": domains, "seed": seed, "kernel_config": "debug"}
    record = run_once(TESTS / "fixtures/programs/tolerant.c", policy=LAWLESS, **options)

    assert (record.verdict, record.exit_code, record.leaks) == ("fail", 0, [])
    assert record.reason.startswith("the policy answered")
    assert reads(record)["foreign"] == 0
    assert min(reads(record)["own"], reads(record)["refused"]) > 100


@pytest.mark.full
def test_that_program_notices_a_driver_that_does_not_evict(mutant):
    options = {"policy": "lru", "domains": 3, "module": mutant("skip-eviction", ARM)}
    record = run_once(TESTS / "fixtures/programs/tolerant.c", kernel_config="debug", **options)
    assert reads(record)["foreign"] > 0


@pytest.mark.full
@pytest.mark.parametrize("machine", MACHINES)
def test_the_estimate_is_near_the_modelled_cycles_and_picks_their_winner(run, tmp_path, machine):
    command, trace = "plugins --filters 16 --messages 100", tmp_path / "trace.csv"
    names = ["eager", "lazy", "lru", "random", "forecast"]
    run_once(command, trace, machine=machine)
    busy = {
        name: run(command, machine=machine, policy=name).regions["messages"].busy_cycles
        for name in ["none", *names]
    }
    added = {name: busy[name] - busy["none"] for name in names}
    estimates = pinfold.replay(trace, names, region="messages").cycles

    far = {name for name in names if estimates[name] != pytest.approx(added[name], rel=0.35)}
    # A known miss: that run orders its threads otherwise than the trace. See docs/guide/replay.md.
    assert far <= ({"random"} if machine == "cascadelake" else set())
    assert added[estimates.idxmin()] < 1.05 * min(added.values())
