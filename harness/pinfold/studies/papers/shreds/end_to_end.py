# SPDX-License-Identifier: MIT
"""Table IV: the time and the memory of a whole task, with shreds and without."""

import pandas as pd
from matplotlib.axes import Axes

from pinfold.studies.papers.claims import Claim, percent
from pinfold.studies.papers.drawing import overhead_bars
from pinfold.studies.papers.intervals import overhead
from pinfold.studies.papers.shreds.applications import by_build, means_of, part, with_mean

# The percentages of its Table IV.
PAPER = pd.DataFrame(
    {"time": [5.80, 7.90, 3.20, 1.75, 4.70, 4.67], "memory": [12.9, 1.9, 18.8, 0.4, 2.3, 7.26]},
    ["curl", "minizip", "openssh", "openssl", "lighttpd", "mean"],
)
_COLUMNS = {"time": "cycles", "memory": "memory_kib"}


def _ratios(rows: pd.DataFrame, over: str = "baseline") -> pd.DataFrame:
    tables = {name: by_build(rows, column) for name, column in _COLUMNS.items()}
    return with_mean(pd.DataFrame({name: t["shreds"] / t[over] for name, t in tables.items()}))


def _summary(rows: pd.DataFrame) -> pd.DataFrame:
    ratios, whole_patch = _ratios(rows), _ratios(rows, "plain")
    columns = {}
    for name, unit in (("time", "cycles"), ("memory", "KiB")):
        baseline = by_build(rows, _COLUMNS[name])["baseline"]
        columns[f"baseline {unit}"] = baseline.map("{:,.0f}".format)
        columns[name] = ratios[name].map(overhead)
        columns[f"{name} over plain"] = whole_patch[name].map(overhead)
        columns[f"paper's {name}"] = (1 + PAPER[name] / 100).map(percent)
    return pd.DataFrame(columns, ratios.index).fillna("")


def _worst(rows: pd.DataFrame, name: str, *columns: str) -> tuple[str, list[float]]:
    """The application with the most overhead, and what its shreds add to each column."""
    worst = str(_ratios(rows)[name].drop("mean").idxmax())
    tables = [by_build(rows, column) for column in columns]
    return worst, [table["shreds"][worst] - table["baseline"][worst] for table in tables]


def _time_cause(rows: pd.DataFrame) -> str:
    worst, (cycles, instructions, faults) = _worst(
        rows, "time", "cycles", "instructions", "domain_faults"
    )
    return (
        f"The most is {worst}'s: {cycles:,.0f} cycles, {instructions:,.0f} instructions and "
        f"{faults:,.0f} domain faults more, in a task of "
        f"{by_build(rows, 'cycles')['baseline'][worst]:,.0f} cycles."
    )


def _memory_cause(rows: pd.DataFrame) -> str:
    worst, (total, pools) = _worst(rows, "memory", "memory_kib", "pool_kib")
    return f"The most is {worst}'s: {total:,.0f} KiB more, of which {pools:,.0f} are in its pool."


def claims(rows: pd.DataFrame) -> list[Claim]:
    means, bounds = means_of(_ratios(rows)), means_of(1 + PAPER / 100)
    return [
        Claim(
            f"shreds add no more {name} than in the paper",
            f"a mean of {percent(bounds[name])}",
            f"a mean of {percent(means[name])}",
            means[name] <= bounds[name],
            cause(rows),
            excesses=[means[name] - bounds[name]],
        )
        for name, cause in (("time", _time_cause), ("memory", _memory_cause))
    ]


def _draw(axes: Axes, rows: pd.DataFrame) -> None:
    overhead_bars(axes, rows, _ratios, means_of(PAPER))
    axes.set(ylabel="% added to the same code without isolation")


PART = part(
    "table4",
    "Table IV: end-to-end overhead",
    "The baseline is the same patched code and allocator, without protection or run-time checks. "
    "Plain has no patch, and so also another allocator and parser. Memory is the peak resident set "
    "and the pool's pages. Our patches, versions and tasks are not the paper's, which it does not "
    "give.",
    _summary,
    claims,
    _draw,
)
