# SPDX-License-Identifier: MIT
"""pinfold timeline, on stored and made-up traces."""

import json
import re
import tracemalloc
from collections import Counter
from pathlib import Path

import pytest

from pinfold.support.errors import InputError
from pinfold.timeline.convert import convert

RECORDED = (Path(__file__).parents[1] / "fixtures/samples/trace-1.csv").read_text()
HEAD = """# pinfold_trace=1
# machine=cortex-a7
# constants=core.clock_mhz=1
time,core,event,process,thread,pool,pages,domain,victim,how
"""
# Two threads share one domain. The second waits, moves to the first one's core, evicts its pool,
# and locks its own on leaving.
STORY = f"""{HEAD}\
10,0,start,0,40,,,1,,fault
20,0,enter,0,40,7,2,,,
30,0,open,0,40,7,2,0,,auto
35,1,enter,0,41,8,1,,,
40,1,wait,0,41,8,1,,,
45,1,suspend,0,41,8,,,,
50,0,close,0,40,7,2,0,,
55,0,exit,0,40,7,,,,
60,0,migrate,0,41,8,1,,,
70,0,open,0,41,8,1,0,7,page
80,0,close,0,41,8,1,0,8,page
85,0,exit,0,41,8,,,,
90,0,end,0,,,,,,
"""


@pytest.fixture
def timeline(tmp_path):
    def events(text, **options):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        convert(tmp_path / "t.csv", tmp_path / "t.json", **options)
        return json.loads((tmp_path / "t.json").read_text())["traceEvents"]

    return events


def tracks(events):
    """By name, each one's (start, end, name), in order. A mark has no length."""
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    found = {name: [] for name in names.values()}
    for e in events:
        if e["ph"] != "M":
            found[names[e["tid"]]].append((e["ts"], e["ts"] + e.get("dur", 0), e["name"]))
    return {name: sorted(each) for name, each in found.items()}


def test_a_pool_that_is_tagged_ahead_owns_its_domain(timeline):
    text = (Path(__file__).parents[1] / "fixtures/samples/trace-2.csv").read_text()
    kinds = Counter(event.get("cat") for event in timeline(text))
    moves = re.findall(r",(?:open|ahead),.*,asid,", text)
    assert (kinds["ahead"], kinds["owner"]) == (text.count(",ahead,"), len(moves))


def test_a_story_on_two_cores(timeline):
    events = timeline(STORY)

    assert tracks(events) == {
        "core 0": [
            (20, 55, "pool 7"),
            (30, 50, "retag and open domain 0"),
            (60, 60, "migrate from core 1"),
            (60, 85, "pool 8"),
            (70, 70, "evict pool 7"),
            (70, 80, "retag and open domain 0"),
            (80, 80, "lock pool 8"),
        ],
        "core 1": [(35, 45, "pool 8"), (40, 40, "wait"), (45, 45, "suspend")],
        "domain 0": [(30, 70, "pool 7"), (70, 80, "pool 8")],
    }
    left, arrived = (e for e in events if "bind_id" in e)
    assert (left["flow_out"], arrived["flow_in"], left["bind_id"]) == (
        True,
        True,
        arrived["bind_id"],
    )


def test_the_command_on_a_stored_trace(cli, tmp_path):
    (tmp_path / "t.csv").write_text(RECORDED)
    done = cli("timeline", "t.csv", "-o", "new/t.json")
    events = json.loads((tmp_path / "new/t.json").read_text())["traceEvents"]
    kinds = Counter(e.get("cat") for e in events)

    assert (done.returncode, done.stdout) == (0, "")
    assert "28 shreds, at 900 MHz" in done.stderr
    assert "warning" not in done.stderr
    assert kinds["shred"] == len(re.findall(",(exit|suspend),", RECORDED))
    assert kinds["evict"] == len(re.findall(r",open,(\d+,){5}\d", RECORDED)) > 0
    assert tracks(events)["core 1"][0][:2] == pytest.approx(
        (219123139 / 900, 219197684 / 900), abs=0.002
    )


def test_a_machine_gives_the_clock(timeline):
    assert tracks(timeline(STORY, machine="cortex-a53"))["domain 0"][0][0] == 30 / 1200


def test_a_pool_that_moves_leaves_its_domain(timeline):
    rows = "1,0,start,0,4,,,2,,entry\n2,0,enter,0,4,7,1,,,\n3,0,open,0,4,7,1,0,,auto\n"
    rows += "4,0,close,0,4,7,1,0,,\n5,0,open,0,4,7,1,0,,\n6,0,close,0,4,7,1,0,,\n"
    rows += "7,0,open,0,4,7,1,1,,auto\n8,0,close,0,4,7,1,1,,\n9,0,exit,0,4,7,,,,\n"
    found = tracks(timeline(HEAD + rows))

    assert (found["domain 0"], found["domain 1"]) == ([(3, 7, "pool 7")], [(7, 9, "pool 7")])
    assert (5, 6, "open domain 0") in found["core 0"]


def test_owners_do_not_overlap_when_clocks_drift(timeline):
    late = STORY.split("35,1,")[0] + "50,0,close,0,40,7,2,0,7,auto\n"
    late += "44,1,enter,0,41,8,1,,,\n48,1,open,0,41,8,1,0,,auto\n58,1,close,0,41,8,1,0,,\n"
    assert tracks(timeline(late))["domain 0"] == [(30, 50, "pool 7"), (50, 58, "pool 8")]


def test_processes_have_their_own_pools_and_domains(timeline):
    again = re.sub(r"(?m)^(\d+,\d,\w+),0", r"1\1,1", STORY.removeprefix(HEAD))
    owners = [e for e in timeline(STORY + again) if e.get("cat") == "owner"]

    assert [e["name"] for e in owners[1:3]] == ["pool 8", "pool 7 of process 1"]
    assert owners[1]["pid"] != owners[2]["pid"]


def test_a_plain_trace_shows_its_order(timeline, capsys):
    assert tracks(timeline("time,core,pool\nnoon,0,5\n,2,6\n,0,5.0")) == {
        "core 0": [(0, 1, "pool 5"), (2, 3, "pool 5")],
        "core 2": [(1, 2, "pool 6")],
    }
    assert "has no times" in capsys.readouterr().err


SAVED = {
    "windows": "\ufeff" + STORY.replace("\n", "\r\n"),
    "old mac": STORY.replace("\n", "\r"),
    "semicolons": STORY.replace(",", ";").replace("=1\n", "=1;;;\n"),
    "tabs": STORY.replace(",", "\t"),
    "quoted": re.sub(r"([^,\n]+)", r'"\1"', STORY),
    "upper case": STORY.upper(),
    "empty rows": STORY.replace("\n", '\n,,\n\n# a 5" note\n'),
    "short rows": re.sub(r",+\n", "\n", STORY),
    "no last line ending": STORY.rstrip(),
}


@pytest.mark.parametrize("how", list(SAVED))
def test_a_trace_gives_the_same_however_it_was_saved(timeline, how):
    assert timeline(SAVED[how]) == timeline(STORY)


def test_a_trace_may_be_cut_anywhere(timeline, capsys):
    for end in range(STORY.index("30,0,open"), len(STORY)):
        whole = STORY[: STORY.rindex("\n", 0, end + 1) + 1]
        shreds = [e for e in timeline(STORY[:end]) if e.get("cat") == "shred"]
        assert len(shreds) >= len(re.findall("enter|migrate", whole)) > 0
    capsys.readouterr()

    found = tracks(timeline(STORY[: STORY.index(",7,page")]))
    assert (found["domain 0"], found["core 0"][-1][:2]) == ([(30, 60, "pool 7")], (60, 60))
    assert re.search("inside line 14.*\n.* before 1 of the shreds", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("20,0,enter", "2.19E+08,0,enter", "line 6: time must be a whole number"),
        ("20,0,enter", "#REF!,0,enter", "line 6: time must be a whole number"),
        ("20,0,enter", "20,4096,enter", "line 6: core must be .* to 4095"),
        ("20,0,enter", ",0,enter", "line 6: has no time"),
        ("20,0,enter", "9,0,enter", "line 6: is earlier than its core's last row"),
        ("20,0,enter", "20,0,\x1b", r"line 6: event must be one of .* not '\\x1b'"),
        ("20,0,enter", "20,0,", "line 6: has no event"),
        ("20,0,enter", "20,0,resume", "line 6: its thread has not been suspended"),
        ("20,0,enter,0", "20,0,enter,1", "line 6: its process has not started"),
        ("20,0,enter", "20,0,start", "line 6: its process has started already"),
        ("35,1,enter", "35,0,enter", "line 8: its core is still in another shred"),
        ("20,0,enter,0,40,7,2,,,\n", "", "line 6: its core is not in a shred"),
        ("30,0,open", "30,0,wait", "line 11: its core does not have that pool open"),
        ("50,0,close", "50,0,exit", "line 11: its core has not closed"),
        ("0,7,page", "0,9,page", "line 14: its victim .* pool 7 has that domain"),
        ("fault", "fault,1", "line 5: has more fields"),
        ("fault", "f" * 70_000, "line 5: is longer than the limit"),
        ("time,", "when,", "line 4: needs one column called time"),
        ("# machine=cortex-a7\n", "", "Name it with --machine"),
        ("cortex-a7", "gone.toml", "above the header: .* --machine overrules it"),
        (STORY, HEAD, "has no shreds"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_trace_is_refused_and_the_last_timeline_stays(timeline, tmp_path, old, new, message):
    timeline(STORY)
    earlier = (tmp_path / "t.json").read_text()
    with pytest.raises(InputError, match=f"t.csv: .*{message}"):
        timeline(STORY.replace(old, new))

    assert (tmp_path / "t.json").read_text() == earlier
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("name", "message"), [("t.csv", "end in .json"), ("t.json", "is not a timeline")]
)
def test_the_trace_is_never_overwritten(tmp_path, name, message):
    (tmp_path / name).write_text(STORY)
    with pytest.raises(InputError, match=message):
        convert(tmp_path / name, tmp_path / name)
    assert (tmp_path / name).read_text() == STORY


@pytest.mark.full
def test_memory_does_not_grow_with_the_trace(tmp_path):
    def peak(processes):
        story = re.sub(r"(?m)^\d+", "5", STORY.removeprefix(HEAD))
        (tmp_path / "t.csv").write_text(HEAD + story * processes)
        tracemalloc.start()
        convert(tmp_path / "t.csv", tmp_path / "t.json")
        bytes_at_peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return bytes_at_peak

    # Both are longer than the head, which is read at once.
    assert peak(1000) < peak(250) + 20_000
