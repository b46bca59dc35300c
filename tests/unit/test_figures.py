# SPDX-License-Identifier: MIT
"""From records to the table, and from the table to a figure."""

import csv
import math
import re
from itertools import combinations

import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from matplotlib.container import ErrorbarContainer

import pinfold
from pinfold.plot import COLUMN_INCHES, draw, save
from pinfold.results import table
from pinfold.results.record import Record, Region
from pinfold.selection import COUNT, DEVIATION, VALUE, Request, select
from pinfold.spec.counters import CAUSES, METRICS
from pinfold.support.errors import InputError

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
    *series, parity = few.lines
    assert [list(line.get_ydata()) for line in series] == [[9] * 3, [4] * 3]
    assert list(parity.get_ydata()) == [1, 1]
    assert list(many.lines[1].get_ydata()) == pytest.approx([2, 2, math.nan], nan_ok=True)
    assert len({(line.get_marker(), line.get_linestyle()) for line in series}) == 2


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
        (Request(x="cores", y="retags", causes=True), "Choose from: cycles, busy_cycles"),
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


def grid(cycles, **axes):
    """Every combination, with the cycles that a function gives for it. None is a failure."""
    rows = pd.MultiIndex.from_product(axes.values(), names=list(axes)).to_frame(index=False)
    counts = pd.Series([cycles(*row) for row in rows.itertuples(index=False)], dtype=float)
    verdicts = counts.isna().map({False: "pass", True: "fail"})
    return rows.assign(verdict=verdicts, region="program", cycles=counts)


def whiskers(axes):
    (bars,) = next(c for c in axes.containers if isinstance(c, ErrorbarContainer)).lines[2]
    return [list(ends[:, 1]) for ends in bars.get_segments()]


def grey(colour):
    red, green, blue = to_rgb(colour)
    return 0.3 * red + 0.59 * green + 0.11 * blue


def notes(figure):
    return "\n".join(text.get_text() for text in figure.texts)


@pytest.fixture
def seeded():
    """lazy costs 2, 3 and 4 times a baseline that grows with the seed, and fails with seed 4."""

    def cycles(cores, policy, seed):
        return 10**seed if policy == "none" else None if seed == 4 else 10**seed * (seed + 1)

    return grid(cycles, cores=[1, 2], policy=["none", "lazy"], seed=[1, 2, 3, 4])


@pytest.mark.parametrize("kind", ["lines", "bars"])
def test_seeds_are_divided_one_by_one_and_then_averaged(seeded, kind):
    selection = select(seeded, Request(x="cores", baseline="policy=none", where=["policy=lazy"]))
    assert selection.rows[[VALUE, DEVIATION, COUNT]].to_numpy().tolist() == [[3, 1, 3]] * 2
    figure = draw(selection, kind=kind)
    # Student's t for three seeds is 4.303.
    assert whiskers(*figure.axes) == [pytest.approx([0.516, 5.484], abs=1e-3)] * 2
    assert "Mean of 3 seeds; whiskers: 95% confidence interval" in notes(figure)
    assert "2 of 8 points have no number" in notes(figure)


def test_a_seed_that_leaked_never_counts(seeded):
    seeded.loc[(seeded.policy == "none") & (seeded.seed == 3), "verdict"] = "leak"
    rows = select(seeded, Request(x="policy", baseline="policy=none", where=["cores=1"])).rows
    assert rows[[VALUE, COUNT]].to_numpy().tolist() == [[1, 3], [2.5, 2]]


def test_failed_seeds_are_mentioned_when_regions_are_the_axis(seeded):
    table = pd.concat([seeded, seeded.dropna().assign(region="loop")], ignore_index=True)
    assert select(table, Request(x="region")).left_out.startswith("2 of 16 points")


@pytest.mark.parametrize("options", [{"x": "seed"}, {"by": "seed"}, {"where": ["seed=2"]}])
def test_seeds_that_are_asked_for_are_not_averaged(seeded, options):
    selection = select(seeded, Request(**{"x": "cores"} | options))
    assert not selection.seeds
    assert set(selection.rows[VALUE].dropna()) <= set(seeded.cycles)


def test_a_long_line_gets_a_band():
    table = grid(lambda n, seed: n + seed, n=range(1, 51), seed=[1, 2, 3])
    figure = draw(select(table, Request(x="n")))
    (band,) = figure.axes[0].collections
    heights = band.get_paths()[0].vertices[:, 1]
    assert (heights.min(), heights.max()) == pytest.approx((0.516, 54.484), abs=1e-3)
    assert "band: 95% confidence interval" in notes(figure)


def test_a_heat_map_has_one_scale_and_writes_each_cell(results):
    request = Request(x="cores", by="policy", baseline="policy=none", show_baseline=True)
    selection = select(results, request)
    few, many, _ = draw(selection, kind="heatmap").axes
    (mesh,) = many.collections
    assert mesh.get_array().tolist() == [[1, 1, 1], [3, 3, 3], [2, 2, None]]
    assert (mesh.norm.vmin, mesh.norm.vmax) == (1, 9)
    assert [label.get_text() for label in few.get_yticklabels()] == list(COST)
    cells = {text.get_position(): (text.get_text(), text.get_color()) for text in few.texts}
    assert (cells[0, 0], cells[2, 1]) == (("1.00", "black"), ("9.00", "white"))

    greys = [grey(mesh.cmap(step / 10)) for step in range(11)]
    assert greys == sorted(greys, reverse=True)


def test_a_cell_has_as_much_text_as_fits():
    def first_text(columns):
        table = grid(lambda a, b, seed: 1234 * seed, a=range(columns), b=[1, 2], seed=[1, 2, 3])
        axes = draw(select(table, Request(x="a", by="b")), kind="heatmap").axes[0]
        return [text.get_text() for text in axes.texts[:1]]

    assert [first_text(n) for n in (4, 12, 40)] == [["2.47k\n±3.07k"], ["2.5k"], []]


@pytest.fixture
def split():
    """Each cause takes 10 cycles, but for 80 on rights with eager. gem5 knows only of idling."""
    table = grid(lambda *_: 35, backend=["qemu", "gem5"], policy=["none", "eager"])
    table = table.assign(busy_cycles=60, **dict.fromkeys(CAUSES, 10.0))
    table.loc[table.policy == "eager", "rights_cycles"] = 80
    table.loc[table.backend == "gem5", CAUSES[:-1]] = math.nan
    return table


def test_stacks_add_up_to_a_share_of_the_baselines(split):
    request = Request(x="policy", baseline="policy=none", where=["backend=qemu"], causes=True)
    figure = draw(select(split, request), kind="stacked")
    tops = [part[1].get_y() + part[1].get_height() for part in figure.axes[0].containers]
    assert tops == pytest.approx([n / 7 for n in (1, 9, 10, 11, 12, 13, 14)])
    assert [f"{text.get_text()}_cycles" for text in figure.legends[0].texts] == CAUSES
    busy = select(split, Request(x="policy", y="busy_cycles", causes=True))
    assert list(busy.rows[VALUE].dropna()) == [60, 130]


def test_finer_causes_are_taken_out_of_the_coarse_ones(split):
    finer = split.assign(
        branch_cycles=4, l2_cycles=3, l3_cycles=0, coherence_cycles=2, memory_cycles=1
    )
    request = Request(x="policy", where=["backend=qemu"], causes=True)
    figure = draw(select(finer, request), kind="stacked")
    stacks = dict(zip(figure.legends[0].texts, figure.axes[0].containers, strict=True))
    assert {text.get_text(): bars[0].get_height() for text, bars in stacks.items()} == {
        **{"instruction": 6, "branch": 4, "L2": 3, "coherence": 2, "memory": 1, "other cache": 4},
        **dict.fromkeys(["rights", "fault", "invalidation", "refill", "idle"], 10),
    }
    fills = [(bars[0].get_hatch(), grey(bars[0].get_facecolor())) for bars in stacks.values()]
    for (hatch, shade), (other_hatch, other_shade) in combinations(fills, 2):
        assert hatch != other_hatch or abs(shade - other_shade) > 0.2

    finer.loc[0, "l2_cycles"] = math.nan
    assert select(finer, request).parts == CAUSES


def test_a_back_end_without_causes_is_named(split):
    request = Request(x="policy", causes=True)
    assert re.match("2 of 4 points .* gem5", select(split, request).left_out)
    older = split.drop(columns=CAUSES)
    for table_ in (split[split.backend == "gem5"], older):
        with pytest.raises(InputError, match=r"no cycles by cause: only the qemu back end"):
            select(table_, request)


@pytest.mark.parametrize(
    ("sizes", "kind", "message"),
    [
        ((2, 1, 1), "heatmap", "needs two axes"),
        ((2, 9, 1), "lines", "9 series, for c"),
        ((2, 2, 13), "lines", "13 panels, for b"),
        ((1001, 2, 1), "bars", "2,002 bars"),
        ((13, 2, 1), "stacked", "26 stacks"),
        ((2, 2, 1), "pie", "Choose from: lines, bars, heatmap, stacked"),
    ],
)
def test_figures_that_could_not_be_read_are_refused(sizes, kind, message):
    table = grid(lambda *_: 1, **{a: range(size) for a, size in zip("acb", sizes, strict=True)})
    table = table[["a", "b", "c", "verdict", "region", "cycles"]].assign(**dict.fromkeys(CAUSES, 1))
    with pytest.raises(InputError, match=message):
        draw(select(table, Request(x="a", causes=kind == "stacked")), kind=kind)


def test_a_row_that_comes_twice_is_refused(results):
    with pytest.raises(InputError, match="two rows have the same axes"):
        select(pd.concat([results, results]), Request(x="cores"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["lines", "bars", "heatmap", "stacked"])
def test_odd_names_and_zeros_stay_inside_the_figure(kind):
    names = [r"$\oops{$", "池\n\x1b", "W" * 300]
    table = grid(lambda *_: 0, a=names, b=names[1:], c=names, seed=[1, 2])
    selection = select(table.assign(**dict.fromkeys(CAUSES, 0)), Request(x="a", causes=True))
    figure = draw(selection, kind=kind, log=True)
    figure.draw_without_rendering()
    box = figure.get_tightbbox()
    assert 0 <= box.x0 < box.x1 <= COLUMN_INCHES
    assert 0 <= box.y0 < box.y1 <= figure.get_figheight()
    assert r"\u6c60\n\x1b" in [label.get_text() for label in figure.axes[0].get_xticklabels()]


def test_a_point_between_gaps_shows_on_a_long_line():
    table = grid(lambda n: None if n in (6, 8) else n, n=range(100))
    (line,) = draw(select(table, Request(x="n"))).axes[0].lines
    assert [n for n in range(11) if line.get_markevery()[n]] == [0, 5, 7, 10]
