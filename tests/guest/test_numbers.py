# SPDX-License-Identifier: MIT
"""The program's own numbers, from its marks and from its output."""

import csv

import pytest

import pinfold

MARKS = """
pinfold_metric("outside", -0.25);
pinfold_region_begin("serve");
for (int i = 1000; i; i--) pinfold_sample("latency", i);
pinfold_metric("rate", 1);
pinfold_metric("rate", 1.5e9);
pinfold_metric("lost", 1.0 / (argc - 1));
pinfold_region_end("serve");
"""


def check_marks(record):
    serve, whole = record.regions["serve"], record.regions["program"]
    percentiles = {"min": 1, "p50": 500, "p90": 900, "p95": 950, "p99": 990, "p999": 999}
    latency = {"count": 1000, "mean": 500.5, "max": 1000, **percentiles}
    seconds = serve.cycles / record.provenance.profile["core.clock_mhz"] / 1e6
    expected = {f"latency.{name}": value for name, value in latency.items()}
    assert serve.numbers == pytest.approx(expected | {"rate": 1.5e9, "seconds": seconds})
    assert whole.numbers.keys() - serve.numbers.keys() == {"outside"}
    assert whole.numbers["outside"] == -0.25
    assert "1 marks were ignored" in record.warnings[0]


@pytest.mark.parametrize("machine", ["cortex-a7", "cascadelake"])
def test_marked_numbers_belong_to_the_regions_that_are_open(run, program, machine):
    check_marks(run(program(MARKS), machine=machine, cores=1))


@pytest.mark.full
def test_gem5_gives_the_same(gem5, run, program):
    check_marks(run(program(MARKS), backend="gem5", cores=1))


def test_any_name_is_a_column_of_its_own_and_stays_text(tmp_path, program):
    names = ["=1+1", "Cycles", "seed", "a, b\\n", "seconds", "per_core"]
    marks = "".join(f'pinfold_metric("{name}", {value}.5);' for value, name in enumerate(names))
    program(marks + 'puts("warm-up: 1 ops"); puts("total: 12,345.5 ops");')
    (tmp_path / "e.toml").write_text(
        "workload = 'program.c'\ncores = 1\n[axes]\nseed = [1]\n"
        "[metrics]\nops = ': ([\\d,.]+) ops'\nnever = 'x=(.*)'\n"
    )
    (row,) = pinfold.run_sweep(tmp_path / "e.toml", tmp_path / "out").to_dict("records")
    columns = ["=1+1", "metric.Cycles", "metric.seed", "a, b\\n", "metric.seconds", "per_core"]
    assert [row[name] for name in columns] == [0.5, 1.5, 2.5, 3.5, 4.5, 5.5]
    assert (row["seed"], row["ops"], "never" in row) == (1, 12345.5, False)
    with (tmp_path / "out/results.csv").open() as file:
        assert "'=1+1" in next(csv.reader(file))


@pytest.mark.parametrize("given", ["rate", "rate=no group", "rate=(", "=(1)"])
def test_a_bad_pattern_is_refused(invoke, given):
    status, said = invoke("run", "empty", "--metric", given)
    assert status == 2
    assert "pattern" in said
