# SPDX-License-Identifier: MIT
import re
import struct
from dataclasses import replace

import pytest

from pinfold.backends.judge import _COMPLAINT, Evidence, judge
from pinfold.results.channel import parse_channel
from pinfold.results.leak import Leak
from pinfold.spec.counters import METRICS
from pinfold.support.sources import source

OOPS = "[    0.210000] Internal error: Oops: 5 [#1] PREEMPT SMP ARM\r\n"
REFUSED = (
    "[    0.210000] __vm_enough_memory: pid: 30, comm: program, bytes: 1073745920 not enough "
    "memory for the allocation\r\n"
)


def frames(*pairs):
    return b"".join(struct.pack("<cH", kind, len(data)) + data for kind, data in pairs)


def region(cycles, balanced=True):
    cores = [dict.fromkeys(METRICS[1:], value) for value in (1, 2)]
    return {"balanced": balanced, "cycles": cycles, "per_core": cores}


def report(**changes):
    return {"miscounted": False, "ignored_marks": 0, "program": region(9), "regions": {}, **changes}


def ended(status, complained=0, **findings):
    """Each finding is a frame, by its letter. The program is process 30."""
    more = [(kind.encode(), data) for kind, data in findings.items()]
    last = b"x", b"%d %d" % (status, complained)
    return parse_channel(frames((b"s", b"2"), (b"n", b"30"), *more, last))


RUNNING = parse_channel(frames((b"s", b"2")))
PASSED = Evidence(2, ended(0), "", report(), True, None, None)
LEAK = Leak(
    core=1,
    address=0x1000,
    access="read",
    cached={"tag": 4, "physical": 0, "rights": "rw-"},
    current=None,
    granted=True,
    changed_on_core=0,
    changed_at=8,
    function="zap+0x8",
)


@pytest.mark.parametrize(
    ("changes", "verdict", "reason"),
    [
        ({}, "pass", ""),
        ({"kernel_log": OOPS}, "pass", ""),
        ({"transcript": ended(3 << 8)}, "fail", "exit status 3"),
        ({"transcript": ended(11)}, "fail", "signal 11"),
        ({"transcript": RUNNING}, "fail", "switched off"),
        ({"transcript": RUNNING, "timed_out_after": 5}, "timeout", "running after 5 s"),
        ({"transcript": parse_channel(b""), "timed_out_after": 5}, "timeout", "booting"),
        ({"transcript": RUNNING, "kernel_log": OOPS, "timed_out_after": 5}, "panic", "Oops: 5"),
        ({"transcript": ended(1 << 8, complained=1)}, "panic", "tainted"),
        ({"transcript": parse_channel(b"")}, "error", "before init"),
        ({"transcript": parse_channel(frames((b"!", b"mount")))}, "error", "mount"),
        ({"transcript": RUNNING, "kernel_log": OOPS, "simulator_error": "x"}, "error", "simulator"),
        ({"leaks": [LEAK]}, "leak", "cached: domain 4, rw-, at 0x0; current: unmapped"),
        ({"leaks": [LEAK], "transcript": RUNNING, "kernel_log": OOPS}, "leak", "zap+0x8"),
        ({"leaks": [LEAK], "simulator_error": "x"}, "error", "simulator"),
        ({"transcript": ended(0, i=b"complaint BUG: Bad rss\n")}, "panic", "BUG: Bad rss"),
        ({"transcript": ended(-1, i=b"complaint rcu: INFO: x\n")}, "panic", "rcu: INFO: x"),
        ({"transcript": ended(-1), "kernel_log": OOPS}, "fail", "deadlock"),
        ({"transcript": ended(-1, w=b"30 do_wait a b\n" * 6)}, "fail", "(30) in do_wait, and 2 m"),
        ({"transcript": ended(9, k=b"1")}, "fail", "out of memory: killed by signal 9"),
        ({"transcript": ended(1 << 8, k=b"1")}, "fail", "status 1; the guest ran out of memory"),
        ({"transcript": ended(11), "kernel_log": REFUSED}, "fail", "1,024 MiB"),
        ({"transcript": ended(1 << 8, i=b"keys\n")}, "fail", "--machine cascadelake"),
        ({"transcript": ended(0, d=b"4"), "domains": 12}, "fail", "4 of the 12 domains"),
        ({"transcript": ended(0, d=b"0"), "domains": 12}, "pass", ""),
        ({"cores": 4}, "error", "2 of 4 cores"),
        ({"report": None}, "error", "no report"),
        ({"report": report(miscounted=True)}, "error", "instructions"),
    ],
)
def test_verdicts(changes, verdict, reason):
    record = judge(replace(PASSED, **changes))
    assert record.verdict == verdict
    assert reason in record.reason
    assert bool(record.regions) == (verdict == "pass")


@pytest.mark.parametrize(
    ("transcript", "warnings"),
    [
        (ended(0, k=b"0", d=b"0", i=b""), []),
        (ended(9, k=b"1"), []),
        (ended(11, i=b"crash 30 11 program\n"), []),
        (ended(0, i=b"crash 31 6 my keys\n"), ["my keys (31) was killed by signal 6"]),
        (ended(0, k=b"2"), ["out of memory, and the kernel killed 2 processes"]),
        (ended(9, k=b"2"), ["out of memory, and the kernel killed 1 process "]),
        (ended(0, i=b"keys\n"), ["no protection keys"]),
        (ended(0, d=b"4"), ["only 4 of its domains"]),
    ],
)
def test_warnings(transcript, warnings):
    given = judge(replace(PASSED, transcript=transcript)).warnings
    assert all(part in whole for part, whole in zip(warnings, given, strict=True))


def test_a_leak_leaves_nothing_private():
    kept = replace(PASSED, transcript=ended(0, p=b"main heaps\n"))
    assert judge(kept).private == ["main", "heaps"]
    assert judge(replace(kept, leaks=[LEAK])).private == []


def test_the_kernel_reserves_every_beginning_that_is_taken_for_a_complaint():
    table = source("guest-kernel/src/kernel/incidents.c").read_text()
    beginnings = re.search(r"\(\?:(.*)\)\.\*", _COMPLAINT.pattern)[1].split("|")
    assert len(beginnings) > 5
    assert [each for each in beginnings if f'"{each}"' not in table] == []


def test_counters_add_up_over_cores_but_time_does_not():
    program = judge(PASSED).regions["program"]
    assert (program.cycles, program.instructions) == (9, 3)
    assert [(core.cycles, core.retags) for core in program.per_core] == [(9, 1), (9, 2)]


def test_odd_regions():
    names = {b"caf\xc3\xa9": region(1), b"\xff": region(2), b"open": region(3, False)}
    regions = {name.hex(): raw for name, raw in {**names, b"program": region(4)}.items()}
    record = judge(replace(PASSED, report=report(regions=regions)))
    assert {n: r.cycles for n, r in record.regions.items()} == {"program": 9, "café": 1, "\\xff": 2}
    assert len(record.warnings) == 2


def test_output_that_looks_like_a_frame_stays_output():
    forged = frames((b"x", b"0 0"))
    said = parse_channel(frames((b"o", forged), (b"e", b"a"), (b"e", b"b")))
    assert (said.stdout, said.stderr, said.wait_status) == (forged, b"ab", None)


def test_a_channel_cut_anywhere_never_claims_an_end():
    whole = frames((b"s", b"16"), (b"o", b"hello"), (b"x", b"256 0"))
    for length in range(len(whole)):
        said = parse_channel(whole[:length])
        assert said.wait_status is None
        assert said.cores_online in (None, 16)
        assert b"hello".startswith(said.stdout)
