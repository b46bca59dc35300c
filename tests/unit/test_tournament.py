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
    show(table(a=(100, 900, 300), b=(50, 60, 49)))
    out, err = capsys.readouterr()

    assert "Left out" in err
    assert "geometric mean 0.250 1.000" in " ".join(out.split())


def seeded(**added):
    rows = [
        (policy, seed, "pass", "program", 1000 + cycles)
        for policy, each in {"none": [0] * 4, **added}.items()
        for seed, cycles in enumerate(each, 1)
    ]
    return pd.DataFrame(rows, columns=["policy", "seed", "verdict", "region", "cycles"])


def test_policies_tie_if_the_interval_of_their_ratio_holds_1(capsys):
    show(seeded(lazy=[100, 200, 300, 400], lru=[105, 190, 310, 390], best=[50, 100, 150, 200]))
    out = " ".join(capsys.readouterr().out.split())

    assert "geometric mean 0.500 ± 0.000 0.995 ± 0.064 (tie) 1.000" in out
    assert "rank 1 2 2 ties with lazy lru" in out


def test_a_seed_in_which_isolation_seems_free_still_counts(capsys):
    show(seeded(lazy=[1000, 1010, 990, 1000], best=[-10, 30, 0, 20]))
    assert "geometric mean 0.010 ± 0.029 1.000" in " ".join(capsys.readouterr().out.split())


def test_a_case_without_a_baseline_is_left_out(capsys):
    rows = table(a=(100, 900, 300), b=(50, 60, 70))
    show(rows[(rows.workload == "a") | (rows.policy != "none")])
    assert "a policy did not run: b" in capsys.readouterr().err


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
