# SPDX-License-Identifier: MIT
"""Programs under the multi-variant monitor, in the x86-64 guest."""

import re
import shlex
from pathlib import Path

import pytest

import pinfold
from pinfold.backends.dispatch import run_guest
from pinfold.boot.building import build_guests
from pinfold.spec.point import Point

ROOT = Path(__file__).parents[2]
PROGRAMS = ROOT / "tests/fixtures/programs/mvee"
TWO = {"machine": "cascadelake", "variants": 2}
FLAGS = ["--machine", "cascadelake", "--variants", "2"]


def full(*values):
    return pytest.param(*values, marks=pytest.mark.full)


def outcome(program, *args, **options):
    point = Point.parse({"workload": str(program), "args": args, **TWO, **options})
    return run_guest(build_guests([point])[0])


@pytest.mark.parametrize(
    ("handling", "variants", "cores"),
    [("guarded", 3, 4), full("fault", 2, 4), full("fault", 4, 1), full("wrapped", 4, 2)],
)
def test_ordinary_behaviour_is_replicated(run, handling, variants, cores):
    options = TWO | {"handling": handling, "variants": variants, "cores": cores, "timeout": 1200}
    record = run(PROGRAMS / "behaviour.c", **options)
    assert (record.stdout, record.stderr) == ("10 passed\n", "")


@pytest.mark.full
@pytest.mark.parametrize("monitoring", ["lockstep", "relaxed"])
@pytest.mark.parametrize("handling", ["fault", "wrapped"])
def test_the_papers_listings(run, handling, monitoring):
    record = run(PROGRAMS / "listings.c", **TWO, handling=handling, monitoring=monitoring)
    assert record.stdout == (PROGRAMS / "listings.txt").read_text()


@pytest.mark.full
@pytest.mark.parametrize(("handling", "rounds"), [("fault", 4), ("wrapped", 12)])
def test_instructions_agree_with_the_processor(run, handling, rounds):
    record = run(f"{PROGRAMS}/instructions.c {rounds} 2", **TWO, handling=handling, timeout=1200)
    assert int(re.fullmatch(r"(\d+) of \1 forms agree\n", record.stdout)[1]) > 250


def test_masked_loads_and_flushes_work_at_the_edges_of_a_mapping(run):
    assert run(PROGRAMS / "mapping_ends.c", **TWO).stdout == "0 0 0 0 1 2 3 4\n5 6 7 8 0 0 0 0\n"


@pytest.mark.parametrize("handling", ["fault", full("wrapped")])
def test_the_c_librarys_vector_routines_work_on_shared_memory(run, handling):
    accesses = run(PROGRAMS / "strings.c", **TWO, handling=handling).accesses
    assert accesses.sites


@pytest.mark.full
@pytest.mark.parametrize("handling", ["fault", "wrapped"])
def test_a_count_with_an_outside_process_loses_nothing(run, handling):
    record = run(f"{PROGRAMS}/counter.c 100", **TWO, handling=handling, timeout=1200)
    assert record.stdout == "nothing is lost\n"


@pytest.mark.full
def test_no_false_divergence_in_100_runs(run):
    record = run(f"{PROGRAMS}/again.c 100 workers", **TWO, handling="wrapped", timeout=3600)
    assert record.stdout == "1 passed\n" * 100


@pytest.mark.full
def test_threads_synchronise_in_one_order(run):
    record = run(PROGRAMS / "threads.c", **TWO, handling="wrapped", timeout=1200)
    assert record.stdout == "9 passed\n"


@pytest.mark.parametrize("handling", ["guarded", full("fault")])
def test_harmless_calls_are_relayed(run, handling):
    record = run(f"{PROGRAMS}/relayed.c events", **TWO, handling=handling, monitoring="relaxed")
    assert record.stdout == "1 passed\n"
    # The start takes about 100. One call in each of the loop's rounds would add 200.
    assert record.accesses.totals["calls"] < 200


@pytest.mark.full
@pytest.mark.parametrize("monitoring", ["lockstep", "relaxed"])
def test_everyday_commands_give_their_plain_output(run, monitoring):
    options = {
        "package": ("xz-utils", "git", "sqlite3", "python3"),
        "memory": "1G",
        "timeout": 1800,
    }
    record = run(PROGRAMS / "everyday.sh", **TWO, **options, monitoring=monitoring)
    assert record.stdout == (PROGRAMS / "everyday.txt").read_text()
    assert [each for each in record.warnings if "python3" in each and "not disjoint" in each]


def test_a_divergence_fails_and_says_what_differed(cli):
    done = cli("run", PROGRAMS / "behaviour.c", *FLAGS, "--json", "--", "other_call")
    assert (done.returncode, done.record["verdict"], done.record["regions"]) == (1, "fail", {})
    assert (
        done.record["reason"] == "divergence: the leader calls getpid, but variant 1 calls getuid"
    )


@pytest.mark.full
def test_what_cannot_be_replicated_is_unsupported():
    record = outcome(PROGRAMS / "behaviour.c", "strange_call")
    assert record.verdict == "unsupported"
    assert "sysfs" in record.reason


@pytest.mark.full
def test_a_program_cannot_speak_for_the_monitor(program):
    record = outcome(program('fputs("mvee: refused: no\\n", stderr); return 122;'))
    assert (record.verdict, record.reason) == ("fail", "exit status 122")


@pytest.mark.full
def test_only_the_guard_stops_a_stray_store_to_the_buffer():
    open_, guarded = (
        outcome(PROGRAMS / "behaviour.c", "touch_buffer", handling=each)
        for each in ("wrapped", "guarded")
    )
    assert (open_.verdict, guarded.verdict) == ("pass", "fail")
    assert "takes SIGSEGV" in guarded.reason


def test_the_manuals_recipe(cli, tmp_path):
    page = (ROOT / "docs/mechanisms/variants.md").read_text()
    source, commands, experiment = (
        re.search(rf"```{language}\n(.*?)```", page, re.DOTALL)[1]
        for language in ("c", "sh", "toml")
    )
    (tmp_path / "tally.c").write_text(source)
    (tmp_path / "tally.toml").write_text(experiment)
    fault, wrapped = (
        cli(*shlex.split(line)[1:], "--json").record for line in commands.splitlines()
    )
    assert "tally.c:" in (tmp_path / "tally.profile").read_text()
    assert fault["stdout"] == wrapped["stdout"] == "1000\n"
    assert fault["accesses"]["totals"]["trapped"] > 1000
    assert [wrapped["accesses"]["totals"][name] for name in ("trapped", "patched")] == [0, 0]
    assert wrapped["regions"]["loop"]["cycles"] < fault["regions"]["loop"]["cycles"] / 10
    assert cli("sweep", "tally.toml", "--dry-run").returncode == 0


@pytest.mark.full
def test_the_axes_sweep_and_rerun(cli, tmp_path):
    (tmp_path / "e.toml").write_text(
        'workload = "copies"\nargs = "--largest 1 --copies 50"\nmachine = "zen3"\n'
        '[axes]\nvariants = ["off", 2, 4]\nhandling = ["fault", "guarded"]\n'
    )
    assert cli("sweep", "e.toml").returncode == cli("rerun", "e-results").returncode == 0
    assert (
        cli("plot", "e-results", "--x", "variants", "--by", "handling", "-o", "e.png").returncode
        == 0
    )
    rows = pinfold.load(tmp_path / "e-results").query("region == 'copy-1'")
    rows = rows.set_index([rows.handling, rows.variants.astype(str)])
    assert rows.cycles["fault", "off"] < rows.cycles["fault", "2"] < rows.cycles["fault", "4"]
    # Two in each variant for each copy. Linux adds a few, as the region's marks go to the monitor.
    assert rows.rights_writes["guarded", "2"] // 50 == 2 * 2


@pytest.mark.full
def test_a_makefile_project_is_linked_for_the_monitor(program, tmp_path):
    program('puts("once");', "hello.c")
    (tmp_path / "Makefile").write_text("hello: hello.c\n")
    assert outcome(tmp_path, handling="wrapped").stdout == "once\n"


@pytest.mark.full
def test_the_display_gets_the_same_frames(run):
    command = "video --width 64 --height 64 --frames 2 --subtitles 1"
    alone, monitored = run(command, machine="cascadelake"), run(command, **TWO, handling="wrapped")
    assert monitored.stdout == alone.stdout
    assert monitored.accesses.totals["by_agent"] > 100


def test_agents_that_have_slept_once_do_not_go_on_sleeping(run):
    totals = run("video --subtitles 1 --frames 2", **TWO, handling="wrapped").accesses.totals
    assert totals["sleeps"] < totals["by_agent"] / 100


@pytest.mark.full
@pytest.mark.parametrize("handling", ["fault", "wrapped"])
def test_nginx_limits_its_rate_in_shared_memory(run, handling):
    record = run("nginx --workers 2 --requests 20", **TWO, handling=handling, timeout=1200)
    assert record.stdout == "served 20 requests for 4096 bytes\n"
    assert any(site.file == "nginx" for site in record.accesses.sites)


@pytest.mark.full
def test_mplayer_keeps_up_with_small_pictures_and_subtitles(run):
    options = {
        "package": ("mplayer", "ffmpeg", "xvfb", "fonts-dejavu-core"),
        "memory": "1G",
        "timeout": 1800,
    }
    command = "mplayer --width 320 --height 180 --highest 60 --subtitles 1"
    record = run(command, **TWO, **options, handling="wrapped", monitoring="relaxed")
    assert record.stdout == "played 2 videos\n"
    assert record.regions["playing"].numbers["dropped_at_60"] == 0
    assert any(site.file == "mplayer" for site in record.accesses.sites)
