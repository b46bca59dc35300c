# SPDX-License-Identifier: MIT
"""Intervals and ties, the options that make a figure fit to print, and a program's own numbers."""

import csv
import io
import math
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import geometric_mean

import pandas as pd
import pytest

from pinfold import plot, report
from pinfold.plot import draw
from pinfold.results.statistics import Interval
from pinfold.selection import MARGIN, TIE, VALUE, Request, select
from pinfold.selection.folders import joined
from pinfold.support.errors import InputError
from pinfold.tables import export

SEEDS = (1, 2, 3, 4)
RATIOS = Request(x="cores", baseline="policy=none")
NAMES = ["latency.p99", "=1+1", "<b>$x$", "a & b_c", 'µs, "so"', "low"]


def ratio(cores, policy, seed):
    """lazy is a tie on one core, and costs 10% on four."""
    noise = 0 if policy == "none" else 0.01 * (seed - 2.5)
    return {"none": 1, "eager": 2 * cores, "lazy": 1.1 if cores == 4 else 1}[policy] + noise


@pytest.fixture
def table():
    rows = [
        (cores, policy, seed, "pass", "program", 1000 * seed * ratio(cores, policy, seed))
        for cores, policy, seed in product((1, 4), ("none", "eager", "lazy"), SEEDS)
    ]
    return pd.DataFrame(rows, columns=["cores", "policy", "seed", "verdict", "region", "cycles"])


def cells(selection, column=VALUE):
    return selection.rows.set_index([selection.x, selection.by])[column].to_dict()


def texts(artists):
    return [each.get_text() for each in artists]


def test_intervals_are_those_of_each_seeds_own_ratio(table):
    selection = select(table, replace(RATIOS, show_baseline=True))
    for key, margin in cells(selection, MARGIN).items():
        expected = Interval.of(ratio(*key, seed) for seed in SEEDS)
        assert (cells(selection)[key], margin) == pytest.approx((expected.mean, expected.margin))
    assert [key for key, tie in cells(selection, TIE).items() if tie] == [(1, "lazy")]


@pytest.mark.parametrize(
    ("kind", "mark"), [("lines", "Grey disc"), ("bars", "≈"), ("heatmap", "Dot")]
)
def test_a_footer_explains_the_mark_only_if_there_is_a_tie(table, kind, mark):
    def footer(*where):
        return "".join(texts(draw(select(table, replace(RATIOS, where=where)), kind=kind).texts))

    assert f"{mark}: a tie with the baseline (the interval holds 1)" in footer()
    assert "tie" not in footer("cores=4") + footer("seed=1")


def test_the_baseline_shows_only_as_a_value_of_x(table):
    assert select(table, RATIOS).values_of("policy") == ["eager", "lazy"]
    assert "none" in select(table, replace(RATIOS, x="policy")).values_of("policy")
    alone = select(table[table.policy != "eager"], RATIOS)
    assert texts(draw(alone).legends[0].texts) == ["lazy"]
    assert len(select(table, replace(RATIOS, where=["policy=none"])).rows) == 2


def test_percent_moves_the_numbers_and_the_bars_foot(table):
    selection = select(table, replace(RATIOS, percent=True))
    assert cells(selection)[4, "lazy"] == pytest.approx(10)
    assert cells(selection, MARGIN)[4, "lazy"] == pytest.approx(2.054, abs=1e-3)
    assert selection.y_label == "overhead in cycles (%) relative to policy=none"
    assert {bar.get_y() for bar in draw(selection, kind="bars").axes[0].patches} == {0}
    assert " 0.0 ± 2.1 (tie) |" in export.as_markdown(selection)


def test_a_geometric_mean_is_taken_for_each_seed(table):
    request = replace(RATIOS, geomean=True)
    selection = select(table, request)
    expected = Interval.of(geometric_mean(ratio(n, "eager", s) for n in (1, 4)) for s in SEEDS)
    found = [cells(selection, column)["geomean", "eager"] for column in (VALUE, MARGIN)]
    assert found == pytest.approx([expected.mean, expected.margin])
    assert texts(draw(selection).axes[0].get_xticklabels()) == ["1", "4", "geomean"]
    assert math.isnan(draw(selection, kind="lines").axes[0].lines[1].get_ydata()[2])

    along_policy = select(table[table.seed == 1], replace(request, x="policy"))
    assert cells(along_policy)["geomean", 1] == pytest.approx(math.sqrt(1.985 * 0.985))
    lacking = table[(table.policy != "lazy") | (table.cores != 4)]
    assert math.isnan(cells(select(lacking, request))["geomean", "lazy"])


def test_names_and_order_reach_figures_and_tables(table):
    rename = ["lazy=Lazy (k=2)", "cores=1=serial", "cores=Cores"]
    request = replace(RATIOS, rename=rename, order=["policy=lazy", "cores=4,1"], ylabel="Slowdown")
    selection = select(table, request)
    figure = draw(selection)
    assert texts(figure.legends[0].texts) == ["Lazy (k=2)", "eager"]
    assert texts(figure.axes[0].get_xticklabels()) == ["4", "serial"]
    assert (figure.get_supxlabel().split()[0], figure.get_supylabel()) == ("Cores", "Slowdown")
    header = export.as_markdown(selection).splitlines()[0]
    assert [each.strip() for each in header.split("|")[1:-1]] == ["Cores", "Lazy (k=2)", "eager"]
    assert export.as_csv(selection).splitlines()[1].startswith("4,Lazy (k=2),1.1")


def test_a_wide_figure_with_a_scale_for_each_panel(table):
    selection = select(table, Request(x="seed", by="policy"))
    shared, own = draw(selection), draw(selection, width="page", own_scales=True)
    assert own.get_figwidth() == 7
    assert [len({axes.get_ylim() for axes in each.axes}) for each in (shared, own)] == [1, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"percent": True}, "needs a baseline"),
        ({"geomean": True, "causes": True}, "Leave out geomean"),
        ({"rename": ["lazzy=L"]}, "Did you mean 'lazy'"),
        ({"rename": ["lazy"]}, "OLD=NEW"),
        ({"order": ["policy=lazy,lru"]}, "unknown value of policy 'lru'"),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises(InputError, match=message):
        select(table, Request(x="cores", **options))


def test_folders_become_an_axis(table):
    folders = [Path("runs/old/out"), Path("runs/new/out")]
    newer = table[table.seed == 1].drop(columns="seed").assign(cycles=lambda t: 3 * t.cycles)
    selection = select(joined(folders, [table, newer]), Request(x="cores", baseline="folder=old"))
    assert selection.values_of("folder") == ["new"]
    assert list(selection.rows[VALUE]) == pytest.approx([3] * 6)

    unswept = table[table.cores == 1].drop(columns="cores")
    assert list(joined(folders, [table, unswept]).cores.unique()) == ["1", "4", "fixed"]
    with pytest.raises(InputError, match="named twice"):
        joined([Path("a"), Path("b/../a")], [table, table])


@pytest.fixture
def own(tmp_path):
    """A folder whose program gave its numbers after it had closed its only region."""
    rows = [
        {"n": n, "verdict": "pass", "region": region, "cycles": 5}
        | (dict.fromkeys(NAMES, number) if region == "program" else {})
        for n, number in ((1, -1.25e-5), (2, 1234.5))
        for region in ("program", "loop")
    ]
    (tmp_path / "own").mkdir()
    pd.DataFrame(rows).to_csv(tmp_path / "own/results.csv", index=False)
    return pd.DataFrame(rows)


@pytest.mark.parametrize("name", NAMES)
def test_a_programs_own_number_keeps_its_name_and_digits(own, name):
    selection = select(own, Request(x="n", y=name))
    figure = draw(selection)
    assert figure.get_supylabel() == name
    assert figure.axes[0].get_ylim()[0] < 0
    assert "-0.0000125 |" in export.as_markdown(selection)
    assert "$-$0.0000125" in export.as_latex(selection)
    header, *rows = csv.reader(io.StringIO(export.as_csv(selection)))
    assert header == ["n", f"'{name}" if name == "=1+1" else name]
    assert rows == [["1", "-1.25e-05"], ["2", "1234.5"]]
    with pytest.raises(InputError, match="Leave out --log"):
        draw(selection, log=True)


@pytest.mark.parametrize("suffix", [".csv", ".md", ".tex"])
def test_a_table_of_any_number_replaces_another_and_nothing_else(own, invoke, tmp_path, suffix):
    for name in [*NAMES, "cycles"]:
        status, said = invoke("table", "own", "--y", name, "--ylabel", "mine", "-o", f"t{suffix}")
        assert status == 0, said
    (tmp_path / f"t{suffix}").write_bytes(b"n,price\r\n1,2\r\n")
    assert invoke("table", "own", "--y", "low", "-o", f"t{suffix}")[0] == 2


def test_the_report_keeps_digits_and_counts_ties(own, table, tmp_path, monkeypatch):
    monkeypatch.setattr(plot, "render", lambda *_, **__: b"an image")
    page = report.page(tmp_path / "own")
    assert all(text in page for text in ("-1.25e-05", "1,234.5", "&lt;b&gt;$x$", "a &amp; b_c"))

    table.round().astype({"cycles": int}).to_csv(tmp_path / "results.csv", index=False)
    assert "1 ratio is a tie with the baseline" in report.page(tmp_path)
