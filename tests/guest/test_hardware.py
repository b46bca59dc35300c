# SPDX-License-Identifier: MIT
"""pinfold validate --against hardware, and the probes that stand in for published benchmarks."""

import csv
import json
import re
from statistics import fmean

import pytest

from pinfold.studies.validation import published, runs
from pinfold.studies.validation.hardware.boards import all_boards

BOARDS = {board.name: board for board in all_boards()}


def modelled(board, benchmark, *figures):
    chosen, board = published.BENCHMARKS[benchmark], BOARDS[board]
    found = chosen.read(board, figures, runs.run_all(chosen.points(board, figures), "Running"))
    return list(found.values()), board.profile.values()


def test_the_headline_leaves_fitted_figures_out(cli, tmp_path):
    done = cli("validate", "--against", "Hardware", "--machine", "zen3", "--results", "out")
    with (tmp_path / "out/hardware.csv").open() as file:
        rows = list(csv.DictReader(file))
    errors = [abs(float(row["error"])) for row in rows if row["role"] == "test"]
    count, mean = re.search(r"mean error of (\d+): ([\d.]+)%", done.stdout).groups()

    assert done.returncode == 0
    assert 0 < len(errors) < len(rows)
    assert (int(count), float(mean)) == (len(errors), pytest.approx(100 * fmean(errors), abs=0.06))
    assert all("(own probe)" in row["what"] for row in rows)
    provenance = json.loads((tmp_path / "out/hardware.json").read_text())["provenance"]
    assert provenance["Ryzen 9 5950X"]["profile"]["core.clock_mhz"] == 3400


def test_pointer_chains_meet_the_boards_latencies():
    figures = [f"a step at {size}, 1 wide" for size in ("16K", "128K")]
    nanoseconds, value = modelled("ODROID-HC2 (little)", "ramlat", *figures)
    in_l1, in_l2 = (each * value["core.clock_mhz"] / 1000 for each in nanoseconds)

    assert in_l1 == pytest.approx(value["latency.load"], rel=0.03)
    # A ring that closed too soon would stay in the L1.
    assert in_l2 == pytest.approx(in_l1 + value["cycles.l2"], rel=0.2)


@pytest.mark.full
def test_a_slower_clock_changes_no_figure_of_lmbench():
    (nanoseconds,), value = modelled("TI AM572x EVM", "lmbench-latency", "lat_mem_rd at 512 bytes")
    cycles = nanoseconds * value["core.clock_mhz"] / 1000
    assert cycles == pytest.approx(value["latency.load"], rel=0.03)


@pytest.mark.full
def test_copies_that_share_nothing_scale_with_the_cores():
    (speedup,), _ = modelled("Orange Pi Zero LTS", "unixbench", "4 copies of dhrystone")
    assert speedup == pytest.approx(4, rel=0.02)
