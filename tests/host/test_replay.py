# SPDX-License-Identifier: MIT
"""pinfold replay, as a user meets it. models/replay/tests has the policies and the properties."""

import gzip
import os
import re
from pathlib import Path

import pytest

import pinfold
from pinfold.lab.replay import run_replay
from pinfold.support.errors import InputError

RECORDED = Path(__file__).parents[1] / "fixtures/samples/trace-1.csv"
BELADY = [1, 2, 3, 4, 1, 2, 5, 1, 2, 3, 4, 5]
CLEAN = "core,pool\n" + "".join(f"0,{pool}\n" for pool in BELADY)
MISSES = {"fifo": 9, "lru": 10, "opt": 7}


@pytest.fixture
def trace(tmp_path):
    def write(text=CLEAN):
        path = tmp_path / "my trace.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


def test_the_command_prints_json_or_a_table(cli, trace):
    options = [trace(), "--domains", 3, "--policy", "FIFO", "--policy", "lru", "--policy", "opt"]
    found = cli("replay", *options, "--json").record

    assert {name: each["misses"] for name, each in found["policies"].items()} == MISSES
    assert (found["events"], found["domains"], found["kernel"]) == (12, 3, None)
    assert re.search(r"(?m)^lru +10 +1.43 +17 ", cli("replay", *options).stdout)


SAVED = {
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": CLEAN.replace(",", "   "),
    "quoted": re.sub(r"(\w+)", r'"\1"', CLEAN),
    "upper case": CLEAN.replace("core,pool", " Core , POOL"),
    "title": "Entries by core and pool\n,\n\n" + CLEAN,
    "commented header": "# " + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,\n\n"),
    "from pandas": ",pool,core\n" + "".join(f"{n},{p}.0,0\n" for n, p in enumerate(BELADY)),
    "latin-1": ("note,core,pool\n" + "".join(f"é,0,{p}\n" for p in BELADY)).encode("latin-1"),
}


@pytest.mark.parametrize("how", list(SAVED))
def test_a_trace_gives_the_same_however_it_was_saved(trace, how):
    assert pinfold.replay(trace(SAVED[how]), MISSES, domains=3).misses.to_dict() == MISSES


def test_a_recording_survives_a_spreadsheet(trace):
    lines = RECORDED.read_text().replace(",", ";").splitlines()
    saved = "".join(f"{line}{';' * 9 * line.startswith('#')}\r\n" for line in lines)
    again, original = (run_replay(path, (), {}) for path in (trace("\ufeff" + saved), RECORDED))
    assert (again.policies, again.kernel) == (original.policies, original.kernel)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: a header must name the columns core and pool"),
        ("0,1\n0,2\n", "line 1: a header must name"),
        ("A title\r\n\r\ncore,pool\r\n0,1\r\n0,two\r\n", "line 5: pool must be a whole number"),
        (CLEAN + CLEAN, "line 14: core must be a whole number"),
        ("core,pool\n0,\x1b[2J\n", r"line 2: .* not '\\x1b\[2J'"),
        ("core,pool,Pool\n0,1,2\n", "line 1: has two columns called pool"),
        ("core,pool,event\n0,1,enter\n0,1,exit\n", "line 1: .* every row is an entry"),
        ("# pinfold_trace=3\n" + CLEAN, "has format '3', and this release reads format 2"),
        ("# pinfold_trace=1\n# machine=gone.toml\n" + CLEAN, "above the header: machine"),
        (CLEAN.encode("utf-16"), "is not UTF-8 text"),
        (gzip.compress(CLEAN.encode(), mtime=0), "Unpack it"),
    ],
)
def test_a_malformed_trace_is_refused(trace, text, message):
    with pytest.raises(InputError, match=f"my trace.csv: .*{message}"):
        pinfold.replay(trace(text), "lru")


def test_a_pipe_is_refused_and_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="not a regular file"):
        pinfold.replay(tmp_path / "pipe")


@pytest.mark.parametrize(
    ("policy", "options", "message"),
    [
        ("lru", {"domains": 4097}, "domains: must be a whole number from 1 to 4096"),
        ("lru", {"domains": 0}, "from 1 to 4096"),
        ("lru", {"domain": 3}, "Did you mean 'domains'"),
        ("belady", {}, "unknown policy .* opt"),
        ("none", {}, "nothing to replay"),
        ("libmpk:101", {}, "eviction rate must be a whole number from 0 to 100"),
    ],
)
def test_bad_options_are_refused(trace, policy, options, message):
    with pytest.raises(InputError, match=message):
        pinfold.replay(trace(), policy, **options)


def test_a_cycle_falls_off_the_cliff_at_4096_domains(trace):
    path = trace("core,pool\n" + "".join(f"0,{n % 4097 * 1000}\n" for n in range(3 * 4097)))
    misses = pinfold.replay(path, ["lru", "opt"], domains=4096).misses
    assert misses.to_dict() == {"lru": 3 * 4097, "opt": 4097 + 2}


def test_an_eviction_rate_is_labelled_unsafe(cli, trace):
    options = [trace(), "--domains", 2, "--policy", "libmpk", "--policy", "libmpk:50%"]
    found = cli("replay", *options, "--json").record["policies"]

    assert {name: each["unsafe"] for name, each in found.items()} == {
        "libmpk": False,
        "libmpk:50": True,
    }
    assert re.search(r"libmpk:50 .* UNSAFE: 4 entries", cli("replay", *options).stdout)


def test_the_estimate_follows_the_profile_and_the_flush(trace):
    def cycles(constant="", **options):
        path = trace(f"# pinfold_trace=1\n# constants={constant}\n{CLEAN}")
        return pinfold.replay(path, "lru", domains=3, **options).cycles["lru"]

    assert cycles("cycles.rights_write=100") - cycles("cycles.rights_write=0") == 12 * 2 * 100
    assert cycles(machine="zen3") != cycles()
    assert cycles(flush="asid") < cycles(flush="all")
    assert cycles(open="entry") < cycles(open="fault")


def test_a_recording_that_was_tampered_with_differs(trace):
    lines = RECORDED.read_text().splitlines(keepends=True)
    last = max(n for n, line in enumerate(lines) if line.endswith(",auto\n"))
    lines[last] = lines[last].replace(",auto", ",all")
    assert run_replay(trace("".join(lines)), ["lazy"], {}).kernel.differs_at == last + 1


@pytest.mark.parametrize("options", [{"domains": 3}, {"flush": "all"}, {"machine": "zen3"}])
def test_another_point_is_not_compared_with_the_kernel(options):
    assert run_replay(RECORDED, ["lazy"], options).kernel is None


def marked(name, rows):
    return f"# region={name.encode().hex()} begin\n{rows}# region={name.encode().hex()} end\n"


def test_a_region_is_counted_alone_but_the_policy_sees_everything(trace):
    loop = marked("a, b", "0,1\n" + marked("a, b", "0,2\n") + "0,3\n")
    path = trace(f"core,pool\n0,1\n0,2\n{loop}0,4\n{marked('a', '0,5' + chr(10))}{loop}0,6\n")

    def counts(**options):
        row = pinfold.replay(path, "lru", domains=8, **options).loc["lru"]
        return row.entries, row.misses

    assert (counts(region="a, b"), counts(region="a")) == ((6, 1), (1, 1))
    assert counts() == counts(region="program") == (11, 6)
    with pytest.raises(InputError, match="unknown region 'c'"):
        counts(region="c")
    with pytest.raises(InputError, match="marks no region"):
        pinfold.replay(RECORDED, region="c")


def test_a_constant_changes_the_estimate(cli, trace):
    def cycles(value):
        done = cli(
            "replay", trace(), "--policy=lru", f"--set=cycles.rights_write={value}", "--json"
        )
        return done.record["policies"]["lru"]["cycles"]

    assert cycles(110) - cycles(10) == 2 * 100 * len(BELADY)
    with pytest.raises(InputError, match="must have the form"):
        pinfold.replay(trace(), constants=["cycles.memory"])


def policy_file(tmp_path, answer, more=""):
    (tmp_path / "p.c").write_text(
        '#include "policy.h"\n'
        "static struct pf_choice place(const struct pf_request *r) {\n"
        f"  return pf_take(r, {answer});\n}}\n"
        f"const struct pf_policy PF_POLICY = {{.place = place, .sticky = 1, {more}}};\n"
    )
    return tmp_path / "p.c"


@pytest.mark.parametrize(
    ("column", "apart", "together"),
    [
        ("hint", (0, 1), (2, 2)),
        ("thread", (7, 8), ("worker one", "worker one")),
        ("now", (2**40, 2**40 + 1), (2**32, 0)),
    ],
)
def test_a_policy_is_told_what_the_trace_says(trace, tmp_path, column, apart, together):
    policy = policy_file(tmp_path, f"r->{column} % 2", ".timed = 1" * (column == "now"))

    def misses(values):
        rows = "".join(f"0,{pool},{values[pool]}\n" for pool in (0, 1, 0, 1))
        return pinfold.replay(trace(f"core,pool,{column}\n{rows}"), policy, domains=2).misses.item()

    assert (misses(apart), misses(together)) == (2, 4)


def test_a_time_is_needed_only_by_a_timed_policy(trace, tmp_path):
    assert pinfold.replay(trace("core,pool,now\n0,1,noon\n"), "lru").misses.item() == 1
    with pytest.raises(InputError, match="reads the time, and there is no column called now"):
        pinfold.replay(trace(), policy_file(tmp_path, "0", ".timed = 1"))


def test_further_address_spaces_stand_in_for_evictions(trace):
    row = pinfold.replay(trace(), "vdom", domains=2, address_spaces=3).loc["vdom"]
    assert (row.misses, row.evictions, row.page_flushes, row.space_switches) == (5, 0, 0, 7)


def test_a_pool_that_is_tagged_ahead_is_a_miss_without_a_flush_of_its_own(trace):
    cycle = "core,pool\n" + "".join(f"0,{turn % 30}\n" for turn in range(3000))
    found = pinfold.replay(trace(cycle), ["sequence", "opt"], domains=6)
    own = found.loc["sequence"]

    assert own.tagged_ahead > 1500
    assert own.asid_flushes == own.misses - own.tagged_ahead
    assert own.misses > found.misses["opt"]


def test_a_policy_pays_for_its_own_search(trace, tmp_path):
    def replayed(rows, turns):
        wasteful = f"({{ for (volatile int i = 0; i < {turns}; i++) continue; r->pool % 2; }})"
        cycle = "core,pool\n" + "".join(f"0,{turn % 4}\n" for turn in range(rows))
        return pinfold.replay(trace(cycle), policy_file(tmp_path, wasteful), domains=2).iloc[0]

    quick, slow, long = replayed(1000, 2), replayed(1000, 50), replayed(300_000, 50)
    assert quick.misses == slow.misses
    assert 50 * 1000 < slow.policy_blocks == pytest.approx(long.policy_blocks / 300, rel=0.01)
    assert slow.cycles > quick.cycles + 48 * 1000
