# SPDX-License-Identifier: MIT
"""Figure 7: the time of the shred calls, beside system calls."""

import pandas as pd
from matplotlib.axes import Axes

from pinfold.studies.papers.claims import Claim
from pinfold.studies.papers.drawing import bars
from pinfold.studies.papers.part import Part, Program, grid, per_repeat

POLICIES = ["lazy", "eager"]
# The regions that make up each. The last two are not in the paper.
CALLS = {
    "getpid": ["getpid"],
    "shred_enter": ["enter"],
    "clone": ["clone"],
    "spool_alloc": ["alloc"],
    "mmap": ["mmap"],
    "enter, access, exit": ["enter", "first_access", "exit"],
    "spool_alloc in a new pool": ["first_alloc"],
}


def _cycles(rows: pd.DataFrame, policy: str = "lazy") -> "pd.Series[float]":
    cycles = per_repeat(rows, policy).cycles
    return pd.Series({call: cycles[regions].sum() for call, regions in CALLS.items()})


def _summary(rows: pd.DataFrame) -> pd.DataFrame:
    cycles = pd.DataFrame({policy: _cycles(rows, policy) for policy in POLICIES})
    return cycles.round().astype(int).rename_axis("call")


def claims(rows: pd.DataFrame) -> list[Claim]:
    _, enter, clone, alloc, mmap, _, first_alloc = _cycles(rows)
    instructions = per_repeat(rows, "lazy").instructions
    return [
        Claim(
            "shred_enter is faster than clone",
            "slightly faster",
            f"{enter:,.0f} against {clone:,.0f} cycles",
            enter < clone,
            f"Instructions: {instructions['enter']:,.0f} against {instructions['clone']:,.0f}.",
        ),
        Claim(
            "spool_alloc is slower than mmap",
            "slightly slower",
            f"{alloc:,.0f} against {mmap:,.0f} cycles",
            alloc > mmap,
            "Our pools grow 2 MiB at a time, so most allocations map and tag nothing. One that "
            f"does takes {first_alloc:,.0f} cycles, {first_alloc / mmap:.1f} times an mmap.",
        ),
    ]


def _draw(axes: Axes, rows: pd.DataFrame) -> None:
    axes.set_yscale("log")
    bars(axes, rows, lambda some: _cycles(some).to_frame())
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_minor_formatter("")
    axes.set(ylabel="cycles for a call, under lazy", ylim=(10, None))
    axes.axvline(list(CALLS).index("mmap") + 0.5, color="0.6", linewidth=0.6, linestyle=":")


PART = Part(
    "figure7",
    "Figure 7: shred calls and system calls",
    "The paper's bars' values are not given, so only orderings are compared. It splits user and "
    "system time; ours is their sum. Our last two are not in the paper.",
    grid(["micro", "grow"], "--iterations", POLICIES),
    _summary,
    claims,
    _draw,
    program=Program.STAND_IN,
)
