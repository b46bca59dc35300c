# SPDX-License-Identifier: MIT
"""pinfold reproduce shreds, the workloads that it adds, and timelines of real runs."""

import json
import re
from collections import Counter

import pandas as pd
import pytest

import pinfold
from pinfold.studies.papers.spec_programs import STEPS

full = pytest.mark.full
MACHINES = ["cortex-a7", pytest.param("cascadelake", marks=full)]


@pytest.mark.parametrize("machine", MACHINES)
def test_a_shred_closes_on_the_way_out_and_faults_on_the_way_back(run, machine):
    regions = run("switches --iterations 20", machine=machine).regions
    faults = {name: each.domain_faults for name, each in regions.items() if each.fault_cycles}

    assert regions["shred_away"].rights_writes - regions["thread_away"].rights_writes == 20
    assert {name for name in faults if name.endswith(("away", "back"))} == {"shred_back"}
    assert faults["shred_back"] == 20


@full
@pytest.mark.parametrize("machine", MACHINES)
def test_reproduce_shreds(cli, tmp_path, machine):
    figures = [f"--only=Figure{number}" for number in (6, 7, 8)]
    done = cli("reproduce", "Shreds", "--machine", machine, "--seeds", 1, *figures)
    folder = tmp_path / "shreds-results"
    claims = pd.read_csv(folder / "claims.csv")
    kernels = pinfold.load(folder / "figure8").query("region == 'kernel'")

    assert done.returncode == 0, done.stderr
    assert len(re.findall("holds|DOES NOT HOLD", done.stdout)) == len(claims) == 9
    assert list(claims.cause.isna()) == list(claims.holds)
    assert all(text in done.stdout for text in [*claims.ours, *claims.cause.dropna(), "stand-in"])
    assert kernels.groupby("policy").retags.max().to_dict() == pytest.approx(
        {"none": 0, "eager": 2 * STEPS, "lazy": 0}, abs=4
    )
    assert len([*folder.glob("figure[678].pdf"), *folder.glob("figure[678].png")]) == 6


@pytest.mark.parametrize("policy", ["lazy", pytest.param("eager", marks=full)])
@pytest.mark.parametrize("machine", MACHINES)
def test_a_timeline_agrees_with_the_counters(cli, tmp_path, machine, policy):
    point = ["--machine", machine, "--policy", policy, "--cores", 3, "--domains", 2]
    work = ["--threads", 5, "--pools", 6, "--shreds", 30, "--preempt", 30]
    record = cli("run", "pools", *point, "--trace", "t.csv", "--json", "--", *work).record
    done = cli("timeline", "t.csv", "-o", "t.json")
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    kinds = Counter(each.get("cat") for each in events)

    assert (done.returncode, "warning" in done.stderr) == (0, False)
    assert any("disturbs the cycles" in each for each in record["warnings"])
    assert kinds["wait"] > 0
    assert kinds["suspend"] == kinds["resume"] + kinds["migrate"] > 0
    assert kinds["owner"] + kinds["evict"] + kinds["lock"] == record["regions"]["program"]["retags"]
