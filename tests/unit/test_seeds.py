# SPDX-License-Identifier: MIT
"""--seeds, --precision and bisect, with guests whose cycles are drawn at random."""

import random
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

import pinfold
from pinfold.cli import app, comparing
from pinfold.results.provenance import Provenance
from pinfold.results.record import Record
from pinfold.results.statistics import Interval
from pinfold.spec.counters import METRICS
from pinfold.support.errors import InputError
from pinfold.sweep import dry_run, point_cache
from pinfold.sweep import run as sweep


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """`lab.build` names the program, and `lab.slowdown` and `lab.spread` say how it behaves."""

    def guest(point):
        return SimpleNamespace(
            point=point,
            identity=lambda: f"{state.build} {point.policy} {point.seed}",
            provenance=Provenance,
            kernel=SimpleNamespace(tree=None),
        )

    def boot(guest, logs):
        logs.mkdir()
        state.runs.append(guest.identity())
        noise = random.Random(guest.identity()).gauss(1, state.spread)
        cycles = round(1e6 * noise * state.slowdown * (1 if guest.point.policy == "none" else 1.2))
        region = dict.fromkeys(METRICS, 0) | {"cycles": cycles, "per_core": []}
        verdict = "timeout" if guest.point.seed == state.fails else "pass"
        host = {"host": {"wall_seconds": 1}}
        return Record(verdict=verdict, regions={"program": region}, provenance=host)

    def command(line):
        return CliRunner().invoke(app, line.split(), catch_exceptions=False)

    state = SimpleNamespace(build=0, slowdown=1, spread=0.015, fails=0, runs=[], command=command)
    (tmp_path / "e.toml").write_text('workload = "empty"\n[axes]\npolicy = ["none", "lazy"]')
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PINFOLD_CACHE", str(tmp_path / "cache"))
    for module in (sweep, dry_run, comparing):
        monkeypatch.setattr(module, "build_guests", lambda points: list(map(guest, points)))
    monkeypatch.setattr(dry_run, "build_programs", lambda _: None)
    monkeypatch.setattr(sweep, "_versions", lambda _: {})
    monkeypatch.setattr(point_cache, "run_guest", boot)
    monkeypatch.setattr("os.fsync", lambda _: None)
    return state


def cycles(folder):
    return pinfold.load(folder).pivot_table("cycles", "seed", "policy")


def test_more_seeds_run_only_the_new_points(lab):
    assert list(pinfold.run_sweep("e.toml", "r", seeds=2).seed) == [1, 2, 1, 2]
    assert "Replacing" not in lab.command("sweep e.toml -o r --seeds 6").output
    assert len(lab.runs) == 12


@pytest.mark.parametrize("fresh", ["", "--fresh"])
def test_precision_reaches_its_width_and_runs_no_point_twice(lab, fresh):
    done = lab.command(f"sweep e.toml -o r --precision 1% {fresh}")
    found = cycles("r")
    ratio = Interval.of(found.lazy / found.none)

    assert ratio.margin <= 0.01 * ratio.mean
    assert f"Reached the precision: with {ratio.count} seeds" in done.output
    assert len(lab.runs) == 2 * ratio.count > 10
    again = lab.command("sweep e.toml -o r --precision 1%")
    assert "Replacing" not in done.output + again.output
    assert len(lab.runs) == 2 * len(cycles("r")) == 2 * ratio.count
    planned = lab.command("sweep e.toml -o r --precision 1% --dry-run").output
    assert f"{2 * ratio.count} finished or cached, and 0 to run" in planned


def test_precision_says_why_it_stops_short(lab):
    lab.fails = 7
    done = lab.command("sweep e.toml -o r --precision 0.1%")
    assert (done.exit_code, "Stopped at 10 seeds" in done.output) == (1, True)
    lab.fails = 0
    done = lab.command("sweep e.toml -o r --precision 0.1% --baseline Policy=LAZY")
    assert (done.exit_code, len(cycles("r"))) == (0, 100)
    assert "Did NOT reach the precision at the limit of 100 seeds" in done.output
    assert "the ratio of policy=none" in done.output


@pytest.mark.full
def test_the_seeds_of_a_precise_sweep_catch_a_regression(lab):
    caught = 0
    for trial in range(10):
        for side, lab.slowdown in (("old", 1), ("new", 1.03)):
            lab.build = name = f"{side}{trial}"
            lab.command(f"sweep e.toml -o {name} --policy lazy --precision 1%")
            mean = Interval.of(cycles(name).lazy)
            assert mean.margin <= 0.01 / 2**0.5 * mean.mean
        caught += lab.command(f"compare old{trial} new{trial} --fail-if cycles>+1%").exit_code
    assert caught >= 9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--precision 1", "such as 1%"),
        ("--precision 0%", "such as 1%"),
        ("--precision 1% --baseline none", "AXIS=VALUE"),
        ("--precision 1% --baseline polcy=none", "Did you mean 'policy'"),
        ("--precision 1% --baseline policy=lru", "unknown value of policy"),
        ("--precision 1% --seed 2", "cannot go with"),
        ("--seeds 2 --seed 2", "cannot go with"),
        ("--baseline policy=none", "is for --precision"),
    ],
)
def test_bad_options_are_refused_before_any_run(lab, options, message):
    with pytest.raises(InputError, match=message):
        lab.command(f"sweep e.toml {options}")
    assert not lab.runs


def test_bisect_takes_the_seeds_of_the_good_sweep(lab):
    lab.command("sweep e.toml -o good --seeds 4")
    bisect = "bisect e.toml --against good --fail-if cycles>+0%"
    lab.build = 1
    assert lab.command(bisect).exit_code == 0
    assert lab.command(f"{bisect} --strict").exit_code == comparing.SKIP
    assert len(lab.runs) == 16
    lab.build, lab.slowdown = 2, 1.2
    assert lab.command(f"{bisect} --strict --seeds 3").exit_code == comparing.BAD
    with pytest.raises(InputError, match="fewer than 2 seeds"):
        lab.command(f"{bisect} --seeds 1")


def test_a_tournament_has_five_seeds_unless_it_is_told(lab, tmp_path):
    assert "over 5 seeds" in lab.command("tournament e.toml --policy lru").output
    (tmp_path / "e.toml").write_text("seeds = 2\n" + (tmp_path / "e.toml").read_text())
    assert "over 2 seeds" in lab.command("tournament e.toml").output
    assert "One seed cannot" in lab.command("tournament e.toml --seeds 1").output


def test_sensitivity_takes_constants_and_point_options(lab):
    done = lab.command("sensitivity e.toml --constant cycles.memory --cores 2 --seeds 3")
    assert "none < lazy 2 of 2 a tie" in " ".join(done.output.split())
