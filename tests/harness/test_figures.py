# SPDX-License-Identifier: MIT
"""From records to the table, and from the table to a figure."""

import csv
import math
import re

import pytest

import pinfold
from pinfold import table
from pinfold.errors import InputError
from pinfold.plot import COLUMN_INCHES, draw, save
from pinfold.record import METRICS, Record, Region
from pinfold.selection import VALUE, Request, select

COST = {"none": 1, "eager": 3, "lazy": 2}


def passed(**cycles):
    zeros = dict.fromkeys(METRICS, 0)
    regions = {name: Region(**zeros | {"cycles": n}, per_core=[]) for name, n in cycles.items()}
    return Record(verdict="pass", regions=regions)


@pytest.fixture
def results(tmp_path):
    points = [
        ({"cores": cores, "domains": domains, "policy": policy}, passed(program=1, loop=cycles))
        for cores in (1, 4, 16)
        for domains in (2, 11)
        for policy in COST
        for cycles in [cores * 100 * COST[policy] ** (2 if domains == 2 else 1)]
    ]
    points[-1] = points[-1][0], Record(verdict="timeout")
    table.write(tmp_path, ["cores", "domains", "policy"], points)
    return pinfold.load(tmp_path)


def test_a_failed_point_keeps_a_row_with_empty_counters(results):
    assert list(results.columns) == ["cores", "domains", "policy", "verdict", "region", *METRICS]
    assert len(results) == 17 * 2 + 1
    last = results.iloc[-1]
    assert (last.cores, last.verdict, last.region) == (16, "timeout", "program")
    assert last[METRICS].isna().all()


def test_users_text_stays_text(tmp_path):
    names = ["=1+1", "@x", "-2", "'quoted", "NA", "007", 'a,"b"\nc', "naïve"]
    table.write(tmp_path, ["n"], [({"n": -1}, passed(**dict.fromkeys(names, 1)))])
    with (tmp_path / "results.csv").open(newline="", encoding="utf-8") as file:
        assert not any(row["region"].startswith(("=", "@", "-")) for row in csv.DictReader(file))
    assert list(pinfold.load(tmp_path).region) == names
    assert set(pinfold.load(tmp_path).n) == {-1}


def test_lines_show_the_ratio_to_the_baseline_at_the_same_point(results):
    figure = draw(select(results, Request(x="cores", by="policy", baseline="policy=none")))
    few, many = figure.axes
    assert figure.get_figwidth() == COLUMN_INCHES
    assert (few.get_title(), many.get_title()) == ("domains = 2", "domains = 11")
    assert [list(line.get_ydata()) for line in few.lines] == [[1] * 3, [9] * 3, [4] * 3]
    assert list(many.lines[2].get_ydata()) == pytest.approx([2, 2, math.nan], nan_ok=True)
    assert len({(line.get_marker(), line.get_linestyle()) for line in few.lines}) == 3


def test_where_can_hide_the_baseline(results):
    where = ["policy=eager", "policy=LAZY", "domains=2", "cores=4"]
    selection = select(results, Request(x="policy", baseline="policy=none", where=where))
    assert [bar.get_y() + bar.get_height() for bar in draw(selection).axes[0].patches] == [9, 4]


def test_the_region_defaults_to_the_programs_only_one(results, tmp_path):
    assert select(results, Request(x="cores")).rows[VALUE].min() == 100
    assert select(results, Request(x="cores", region="program")).rows[VALUE].max() == 1
    table.write(tmp_path, ["n"], [({"n": 1}, passed(program=7, a=1, b=2))])
    assert list(select(pinfold.load(tmp_path), Request(x="n")).rows[VALUE]) == [7]
    assert list(select(pinfold.load(tmp_path), Request(x="region")).rows[VALUE]) == [1, 2]


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (Request(x="core"), "Did you mean 'cores'"),
        (Request(x="cores", y="time"), "Choose from: cycles, instructions"),
        (Request(x="cores", region="lop"), "Choose from: program, loop"),
        (Request(x="cores", by="cores"), "both name cores"),
        (Request(x="cores", baseline="none"), "AXIS=VALUE"),
        (Request(x="cores", baseline="policy=lru"), "Choose from: none, eager, lazy"),
        (Request(x="cores", y="retags", baseline="policy=none"), "no retags to divide by"),
    ],
)
def test_refusals(results, request_, message):
    with pytest.raises(InputError, match=message):
        select(results, request_)


@pytest.mark.parametrize(
    ("name", "start"), [("f.pdf", b"%PDF"), ("f.SVG", b"<?xml"), ("f.png", b"\x89PNG")]
)
def test_file_types(results, tmp_path, name, start):
    selection = select(results.replace("eager", r"_$\oops{$"), Request(x="cores"))
    save(selection, tmp_path / "new" / name)
    data = (tmp_path / "new" / name).read_bytes()
    assert data.startswith(start)
    assert name == "f.png" or not re.search(rb"/Subtype /Image|<image", data)
