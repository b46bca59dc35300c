# SPDX-License-Identifier: MIT
"""Table 2: a call of a compartment, beside a function call and a system call."""

import pandas as pd
from matplotlib.axes import Axes

from pinfold.spec.experiment import Experiment
from pinfold.studies.papers.claims import Claim
from pinfold.studies.papers.drawing import bars
from pinfold.studies.papers.intervals import shown_as
from pinfold.studies.papers.part import REPEATS, Part, Program, per_repeat, product

# By region.
CALLS = {
    "function": "function call",
    "system_call": "system call",
    "compartment": "salus_call",
    "compartment_by_fault": "call by a fault",
    "checked_system_call": "system call, with a mask",
    "create_and_destroy": "create and destroy",
}
# In function calls. The paper's compartment is entered by a fault.
PAPER = {"function": 1, "system_call": 32.63, "compartment": 677.02, "compartment_by_fault": 677.02}
# In system calls: our own bound, and the paper's.
AT_MOST, PAPER_AT_MOST = 8, 20


def _experiment(machine: str, seeds: int) -> Experiment:
    # With more cores, the counters would have the others' work too.
    fixed = {"workload": "crossings", "args": ["--iterations", str(REPEATS)], "cores": 1}
    return product(machine, seeds, lambda policy: {**fixed, "policy": policy}, policy=["none"])


def _cycles(rows: pd.DataFrame) -> "pd.Series[float]":
    return per_repeat(rows, "none").cycles[list(CALLS)]


def _summary(rows: pd.DataFrame) -> pd.DataFrame:
    ours, paper = _cycles(rows), pd.Series(PAPER)
    columns = {"cycles": ours.map("{:,.0f}".format)}
    for unit in ("function", "system_call"):
        for whose, times, form in (
            ("paper", paper, "{:,.2f}".format),
            ("ours", ours, shown_as(",.2f")),
        ):
            columns[f"{CALLS[unit]}s: {whose}"] = (times / times[unit]).map(form)
    return pd.DataFrame(columns, list(CALLS)).fillna("").rename(CALLS).rename_axis("operation")


def claims(rows: pd.DataFrame) -> list[Claim]:
    each = per_repeat(rows, "none")
    unit = each.loc["system_call"]

    def within(region: str, bound: int) -> Claim:
        call = each.loc[region]
        return Claim(
            f"a {CALLS[region]} costs at most {bound} system calls",
            str(PAPER_AT_MOST),
            f"{call.cycles / unit.cycles:.1f}: {call.cycles:,.0f} cycles to {unit.cycles:,.0f}",
            bool(call.cycles <= bound * unit.cycles),
            f"A {CALLS[region]} enters the kernel {call.exceptions:.0f} times, and changes page "
            f"tables {call.view_switches:.0f} times. It takes {call.instructions:,.0f} "
            f"instructions against {unit.instructions:,.0f}, and {call.fault_cycles:,.0f} of its "
            "cycles are a fault's.",
        )

    return [within("compartment", AT_MOST), within("compartment_by_fault", AT_MOST)]


def _draw(axes: Axes, rows: pd.DataFrame) -> None:
    axes.set_yscale("log")
    bars(axes, rows, lambda some: _cycles(some).rename(CALLS).to_frame())
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_minor_formatter("")
    axes.set(ylabel="cycles", ylim=(1, None))
    level = PAPER_AT_MOST * _cycles(rows)["system_call"]
    label = f"paper: {PAPER_AT_MOST} system calls"
    axes.axhline(level, color="0.4", linewidth=0.8, linestyle="--", label=label, zorder=0)


PART = Part(
    "table2",
    "Table 2: the cost of a call",
    f"Each is the mean of a loop of {REPEATS}, with the return. The paper enters by a "
    "fault; salus_call is a system call that does the same. The paper's cycles are not usable, so "
    "only ratios are compared. Our last two are not in it.",
    _experiment,
    _summary,
    claims,
    _draw,
    program=Program.STAND_IN,
)
