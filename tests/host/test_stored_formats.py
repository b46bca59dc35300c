# SPDX-License-Identifier: MIT
"""What users have stored opens whole in every later release. Never edit a sample."""

import json
from pathlib import Path

import pinfold
from pinfold.lab.replay import run_replay
from pinfold.results.record import Record
from pinfold.spec.experiment import load_experiment
from pinfold.spec.profile import load_profile
from pinfold.sweep.folder import ResultsFolder
from pinfold.sweep.rerun import Stored

SAMPLES = Path(__file__).parents[1] / "fixtures/samples"


def test_profile_1():
    values = load_profile(SAMPLES / "profile-1.toml").values()
    assert (values["core.clock_mhz"], values["cycles.memory"]) == (900, 145)


def test_profile_1_of_x86():
    values = load_profile(SAMPLES / "profile-1-x86.toml").values()
    assert (values["core.clock_mhz"], values["l3.ways"]) == (2100, 16)


def test_profile_2():
    values = load_profile(SAMPLES / "profile-2.toml").values()
    assert (values["core.misses"], values["cycles.memory_transfer"]) == (2, 20)


def test_experiment_1():
    points = [point for _, point in load_experiment(SAMPLES / "experiment-1.toml").points]
    assert [(point.policy, point.domains) for point in points] == [("eager", 2), ("static", 2)]
    assert points[0].args == ("--pools", "3", "--shreds", "20")
    assert points[0].machine == str(SAMPLES.resolve() / "profile-1.toml")


def test_results_2():
    folder = ResultsFolder(SAMPLES / "results-2")
    assert list(pinfold.load(folder.path).verdict) == ["pass", "fail"]
    assert (folder.manifest.points, list(folder.manifest.sources)) == (2, ["e.toml", "exit.c"])

    stored = Stored(folder)
    points = stored.experiment(stored.records()).points
    assert [(labels, point.args) for labels, point in points] == [
        ({"status": 0}, ("0",)),
        ({"status": 3}, ("3",)),
    ]
    assert points[0][1].workload == str(SAMPLES.resolve() / "results-2/sweep-sources/exit.c")


def test_trace_1():
    replayed = run_replay(SAMPLES / "trace-1.csv", ["lazy", "opt"], {})
    assert (replayed.machine, replayed.domains, replayed.events) == ("cortex-a7", 2, 122)
    assert (replayed.kernel.decisions, replayed.kernel.differs_at) == (60, None)


def test_trace_2():
    replayed = run_replay(SAMPLES / "trace-2.csv", ["lru", "opt"], {})
    assert (replayed.domains, replayed.address_spaces, replayed.events) == (2, 2, 488)
    assert replayed.policies["lru"].entries == 104


def test_records_1():
    paths = list(SAMPLES.glob("results-*/points/*/record.json"))
    assert len(paths) == 2
    for path in [*paths, SAMPLES / "record-1-leak.json"]:
        stored = json.loads(path.read_text())
        opened = Record.model_validate(stored).model_dump(mode="json", exclude_unset=True)
        assert opened == stored


def test_a_trimmed_folder_has_the_same_table_and_points(tmp_path):
    whole = Stored(ResultsFolder(SAMPLES / "results-2"))
    whole.write_trimmed(tmp_path)
    trimmed = Stored(ResultsFolder(tmp_path))

    def points(stored):
        found = stored.experiment(stored.records()).points
        return [(labels, point.identity()) for labels, point in found]

    assert not (tmp_path / "points").exists()
    assert pinfold.load(tmp_path).equals(pinfold.load(whole.folder.path))
    assert points(trimmed) == points(whole) != []
