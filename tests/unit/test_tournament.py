# SPDX-License-Identifier: MIT
import pandas as pd
import pytest

from pinfold.lab.tournament import isolation_cycles, show, standings, with_policies
from pinfold.spec.experiment import load_experiment
from pinfold.support.errors import InputError


def table(**workloads):
    rows = [
        (workload, policy, "pass", region, cycles * factor)
        for workload, each in workloads.items()
        for policy, cycles in zip(("none", "lazy", "mine.c"), each, strict=True)
        for region, factor in (("program", 7), (f"of {workload}", 1))
    ]
    return pd.DataFrame(rows, columns=["workload", "policy", "verdict", "region", "cycles"])


def test_standings_count_only_the_added_cycles_of_each_workloads_own_region():
    ranked = standings(isolation_cycles(table(a=(100, 900, 200), b=(50, 60, 70))))

    assert list(ranked.index) == ["mine.c", "lazy"]
    assert ranked.to_numpy().ravel() == pytest.approx([0.5, 2, 1, 8])


def test_seeds_are_averaged():
    seeds = table(a=(100, 900, 200), b=(50, 250, 150)).assign(region="program")[1::2]
    cycles = isolation_cycles(seeds.rename(columns={"workload": "seed"}))
    assert cycles.to_dict("records") == [{"lazy": 500, "mine.c": 100}]


def test_a_workload_whose_isolation_is_lost_in_the_noise_is_left_out(capsys):
    show(isolation_cycles(table(a=(100, 900, 300), b=(50, 60, 49))))
    out, err = capsys.readouterr()

    assert "Left out" in err
    assert "geometric mean 0.250 1.000" in " ".join(out.split())


def test_the_yardsticks_and_further_policies_are_added_once(tmp_path):
    path = tmp_path / "e.toml"
    path.write_text("workload = 'empty'\n[axes]\ncores = [1, 2]\npolicy = ['lru', 'lazy']")
    points = with_policies(load_experiment(path), ["FIFO", "lru"]).points

    assert sorted((labels["policy"], point.policy, point.cores) for labels, point in points) == [
        (policy, policy, cores) for policy in ("fifo", "lazy", "lru", "none") for cores in (1, 2)
    ]
    path.write_text("workload = 'empty'")
    with pytest.raises(InputError, match="needs the axis policy"):
        with_policies(load_experiment(path), [])
