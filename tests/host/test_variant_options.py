# SPDX-License-Identifier: MIT
"""What is refused before a boot under the monitor, and profiles of accesses as users keep them."""

import re
from pathlib import Path

import pytest

from pinfold.boot.building import build_programs
from pinfold.build.steps import step
from pinfold.spec.accesses import parse_log, read_accesses
from pinfold.spec.architecture import X86
from pinfold.spec.point import Point
from pinfold.support.errors import InputError

SAMPLE = Path(__file__).parents[1] / "fixtures/samples/accesses-1.txt"
TWO = {"workload": "empty", "machine": "cascadelake", "variants": 2}


@pytest.mark.parametrize(("typed", "meant"), [(" 3", 3), (4, 4), ("OFF", "off")])
def test_variants_as_typed(typed, meant):
    assert Point.parse(TWO | {"variants": typed}).variants == meant


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variants": 1}, "from 2 to 4, or off"),
        ({"variants": 5}, "from 2 to 4, or off"),
        ({"machine": "cortex-a7"}, "such as cascadelake"),
        ({"handling": "wraped"}, "wrapped"),
        ({"read_ahead": 64}, "from 0 to 63"),
        ({"thread_views": "on"}, "no views"),
    ],
)
def test_a_bad_point(options, message):
    with pytest.raises(InputError, match=message):
        Point.parse(TWO | options)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run empty --log-accesses p", "Add --variants 2"),
        ("run empty --machine zen3 --variants 2 --gdb", "cannot follow variants"),
        ("test --machine zen3 --variants 2", "the cases have threads"),
    ],
)
def test_a_bad_command(cli, words, message):
    done = cli(*words.split())
    assert done.returncode == 2
    assert message in " ".join(done.stderr.split())


@pytest.mark.parametrize(
    ("flag", "handling", "message"),
    [
        ("-static", "fault", None),
        ("-static-pie", "wrapped", "the agent cannot be loaded"),
        ("-static-pie", "fault", None),
    ],
)
def test_an_executable_must_be_movable(tmp_path, flag, handling, message):
    (tmp_path / "a.c").write_text("int main(void) {}")
    step([X86.cc, flag, "a.c"], cwd=tmp_path)
    points = [Point.parse(TWO | {"workload": str(tmp_path / "a.out"), "handling": handling})]
    if not message:
        assert "pinfold/mvee" in build_programs(points)[0]
        return
    with pytest.raises(InputError, match=message):
        build_programs(points)


def test_accesses_1():
    accesses = read_accesses(SAMPLE)
    assert accesses.lines == ("video.c:30", "video.c:53")
    assert [(site.address, site.traps) for site in accesses.sites] == [(0x1CBC, 72), (0x1CCF, 72)]
    assert accesses.text() == SAMPLE.read_text()


def test_a_profile_from_another_editor(tmp_path):
    text = "# mine\n\n" + SAMPLE.read_text().replace(" ", " \t")
    (tmp_path / "p").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert read_accesses(tmp_path / "p") == read_accesses(SAMPLE)


def test_the_processes_counts_add_up():
    twice, once = parse_log(SAMPLE.read_text() * 2), read_accesses(SAMPLE)
    assert [site.traps for site in twice.sites] == [2 * site.traps for site in once.sites]
    assert twice.totals["calls"] == 2 * once.totals["calls"] > 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mvee: profile 2", "has format 2"),
        ("\nint main;", "line 2 is not from a profile"),
        ("mvee: site program+12 mov 3", "line 1 is not from a profile"),
    ],
)
def test_a_bad_profile(tmp_path, text, message):
    (tmp_path / "p").write_text(text)
    with pytest.raises(InputError, match=re.escape(message)):
        read_accesses(tmp_path / "p")
