# SPDX-License-Identifier: MIT
"""Figure 3: decompression in a compartment, by the size of the input."""

import pandas as pd
from matplotlib.axes import Axes

from pinfold.spec.experiment import Experiment
from pinfold.studies.papers.claims import Claim, percent
from pinfold.studies.papers.drawing import bars
from pinfold.studies.papers.intervals import overhead
from pinfold.studies.papers.part import Part, Program, added_by_cause, product

SIZES_KIB = [16 * 4**power for power in range(7)]
SMALLEST, LARGEST = SIZES_KIB[0], SIZES_KIB[-1]
# In percent. The text gives no other value.
PAPER = {SMALLEST: 21.9, LARGEST: -0.5}
# We take this much as none.
NEGLIGIBLE = 0.01
# The baseline runs the compartment's image without isolation. The last has zlib in the program.
PLAIN, ISOLATED, UNSPLIT = "plain", "compartment", "unsplit"
# Larger inputs take the host long.
UNSPLIT_UP_TO_KIB = 4096


def _runs(kib: int) -> int:
    return 4 if kib <= 1024 else 1


def _name(kib: int) -> str:
    return f"{kib} KiB" if kib < 1024 else f"{kib // 1024} MiB"


def _experiment(machine: str, seeds: int) -> Experiment:
    def options(kib: int) -> dict[str, object]:
        args = ["--size", f"{kib}K", "--runs", str(_runs(kib))]
        args += ["--unsplit", f"{kib <= UNSPLIT_UP_TO_KIB:d}"]
        # Further cores would only idle, and that would pass for a cause.
        return {"workload": "gunzip", "args": args, "cores": 1, "timeout": 900}

    return product(machine, seeds, options, kib=SIZES_KIB)


def _per_run(rows: pd.DataFrame, counter: str = "cycles") -> pd.DataFrame:
    totals = rows.pivot_table(counter, "kib", "region")
    return totals.div(totals.index.map(_runs), axis=0)


def _ratios(rows: pd.DataFrame) -> "pd.Series[float]":
    cycles = _per_run(rows)
    return cycles[ISOLATED] / cycles[PLAIN]


def _summary(rows: pd.DataFrame) -> pd.DataFrame:
    cycles = _per_run(rows)
    table = cycles[[PLAIN, ISOLATED]].add_prefix("cycles: ")
    table["crossings"] = _per_run(rows, "view_switches")[ISOLATED]
    paper = pd.Series(PAPER).map("{:+.1f}%".format)
    table = table.round().astype(int).assign(paper=paper, ours=_ratios(rows).map(overhead))
    table["over unsplit"] = (cycles[ISOLATED] / cycles[UNSPLIT]).map(overhead)
    return table.fillna("").rename(_name).rename_axis("input")


def claims(rows: pd.DataFrame) -> list[Claim]:
    ratios, cycles = _ratios(rows), _per_run(rows)
    small, large = ratios[SMALLEST], ratios[LARGEST]
    added = cycles[ISOLATED] - cycles[PLAIN]

    def causes(kib: int) -> str:
        some = rows[rows.kib == kib]
        return added_by_cause(some[some.region == PLAIN], some[some.region == ISOLATED])

    return [
        Claim(
            f"a small input takes at most {PAPER[SMALLEST]}% longer",
            f"{PAPER[SMALLEST]:+}%",
            percent(small),
            bool(small <= 1 + PAPER[SMALLEST] / 100),
            f"The compartment adds {added[SMALLEST]:,.0f} cycles to a static program that starts "
            f"and ends in {cycles[PLAIN][SMALLEST]:,.0f}. {causes(SMALLEST)}",
            excesses=[small - 1 - PAPER[SMALLEST] / 100],
        ),
        Claim(
            "the overhead falls as the input grows",
            f"from {PAPER[SMALLEST]:+}% to {PAPER[LARGEST]:+}%",
            f"from {percent(small)} to {percent(large)}",
            bool(large < small),
            causes(LARGEST),
            excesses=[large - small],
        ),
        Claim(
            f"at {_name(LARGEST)} it is under {NEGLIGIBLE:.0%}",
            f"{PAPER[LARGEST]:+}%",
            percent(large),
            bool(large < 1 + NEGLIGIBLE),
            f"The paper's time is its disk's, and our file is in memory. {causes(LARGEST)}",
            excesses=[large - 1 - NEGLIGIBLE],
        ),
    ]


def _draw(axes: Axes, rows: pd.DataFrame) -> None:
    def overheads(some: pd.DataFrame) -> pd.DataFrame:
        return (100 * (_ratios(some) - 1)).rename(_name).to_frame()

    bars(axes, rows, overheads, "{:+.1f}".format)
    places = [SIZES_KIB.index(kib) - 0.25 for kib in PAPER]
    axes.plot(places, list(PAPER.values()), "D", color="0.4", label="paper")
    axes.axhline(0, color="black", linewidth=0.6)
    axes.set(xlabel="input", ylabel="% of time added")


PART = Part(
    "figure3",
    "Figure 3: decompression in a compartment",
    "As in the paper, a whole process decompresses random bytes, 32 KiB at a time. Ours uses zlib, "
    "and not GNU gzip. The baseline runs the compartment's own image. The paper's is the unsplit "
    "program, and its text gives only the first value and the last.",
    _experiment,
    _summary,
    claims,
    _draw,
    program=Program.REAL,
)
