# SPDX-License-Identifier: MIT
"""Figure 5: the S-compiler's build time and executable size, beside plain Clang's."""

import pandas as pd
from matplotlib.axes import Axes

from pinfold.studies.papers.claims import Claim, percent
from pinfold.studies.papers.drawing import overhead_bars
from pinfold.studies.papers.intervals import overhead
from pinfold.studies.papers.shreds.applications import by_build, means_of, part, with_mean

# The mean percentages of its section V-B.
PAPER = {"build time": 24.58, "size": 7.37}
_SAME_COMPILER = "patch's size"


def _of(rows: pd.DataFrame, column: str, build: str = "shreds") -> "pd.Series[float]":
    return by_build(rows, column)[build]


def _ratios(rows: pd.DataFrame) -> pd.DataFrame:
    ratios = {
        "build time": _of(rows, "make_seconds") / _of(rows, "vanilla_make_seconds"),
        "size": _of(rows, "bytes") / _of(rows, "vanilla_bytes"),
        _SAME_COMPILER: _of(rows, "bytes") / _of(rows, "bytes", "plain"),
    }
    return with_mean(pd.DataFrame(ratios))


def _summary(rows: pd.DataFrame) -> pd.DataFrame:
    table = _ratios(rows).map(overhead)
    table.insert(0, "Clang's seconds", _of(rows, "vanilla_make_seconds").map("{:.1f}".format))
    table.insert(2, "Clang's bytes", _of(rows, "vanilla_bytes").map("{:,.0f}".format))
    return table.fillna("")


def _causes(rows: pd.DataFrame) -> dict[str, str]:
    ratios = _ratios(rows)
    slowest, largest = ratios[list(PAPER)].drop("mean").idxmax()
    added = _of(rows, "bytes") - _of(rows, "bytes", "plain")
    alone = _of(rows, "bytes", "plain") / _of(rows, "vanilla_bytes")
    return {
        "build time": f"The most is {slowest}'s, {percent(ratios['build time'][slowest])}. The "
        "S-compiler optimises and generates code anew for each program that it links.",
        "size": f"The most is {largest}'s, {percent(ratios['size'][largest])}. Without the patch "
        f"the S-compiler gives {percent(alone[largest])}, and the shreds add "
        f"{added[largest]:,.0f} bytes.",
    }


def claims(rows: pd.DataFrame) -> list[Claim]:
    means, causes = means_of(_ratios(rows)), _causes(rows)
    return [
        Claim(
            f"the S-compiler adds no more {name} than in the paper",
            f"a mean of {bound:+.2f}%",
            f"a mean of {percent(means[name])}",
            means[name] <= 1 + bound / 100,
            causes[name],
        )
        for name, bound in PAPER.items()
    ]


def _draw(axes: Axes, rows: pd.DataFrame) -> None:
    overhead_bars(axes, rows, _ratios, PAPER)
    axes.set(ylabel="% added to Clang's build without the patch")


PART = part(
    "figure5",
    "Figure 5: compilation",
    "Build time is the host's CPU time for one make, whatever the seed. Sizes are stripped. The "
    "S-compiler optimises whole programs, so size is also set against its own build without the "
    "patch.",
    _summary,
    claims,
    _draw,
)
