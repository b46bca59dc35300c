# SPDX-License-Identifier: MIT
"""Figure 8: five programs without shreds, and with them with and without lazy adjustment."""

import pandas as pd
from matplotlib.axes import Axes

from pinfold.studies.papers.claims import Claim, percent
from pinfold.studies.papers.drawing import bars
from pinfold.studies.papers.intervals import margins, overhead
from pinfold.studies.papers.part import Part, Program, grid, per_repeat
from pinfold.studies.papers.spec_programs import IN_SPEC, STEPS

POLICIES = {"none": "no shred", "eager": "not lazy (eager)", "lazy": "lazy"}
# The overheads in section V-B: lazy's bound in all programs but one, and the mean without it.
LAZY_BOUND, EAGER_MEAN = 0.01, 0.025


def _cycles(rows: pd.DataFrame) -> pd.DataFrame:
    """For one shred, workload by policy."""
    cycles = {policy: per_repeat(rows, policy, "workload", STEPS).cycles for policy in POLICIES}
    return pd.DataFrame(cycles).loc[[*IN_SPEC]].rename_axis("workload")


def _ratios(rows: pd.DataFrame) -> pd.DataFrame:
    cycles = _cycles(rows)
    return cycles.div(cycles["none"], axis=0)


def _summary(rows: pd.DataFrame) -> pd.DataFrame:
    cycles, ratios = _cycles(rows), _ratios(rows)
    cycles.loc["mean"], ratios.loc["mean"] = cycles.mean(), ratios.mean()
    added = cycles[["eager", "lazy"]].sub(cycles["none"], axis=0).add_suffix(" adds")
    counts = cycles[["none"]].set_axis(["cycles for a step"], axis=1).join(added)
    return counts.round().astype(int).join(ratios[["eager", "lazy"]].map(overhead))


def _cause(rows: pd.DataFrame) -> str:
    cycles = _cycles(rows).mean()
    lazy, eager = cycles[["lazy", "eager"]] - cycles["none"]
    return (
        f"Our shreds take {cycles['none']:,.0f} cycles on average, to which lazy adds {lazy:,.0f} "
        f"and eager {eager:,.0f}. For the paper's percentages they would have to take "
        f"{lazy / LAZY_BOUND:,.0f} and {eager / EAGER_MEAN:,.0f}. It gives no length of a shred."
    )


def claims(rows: pd.DataFrame) -> list[Claim]:
    overheads = _ratios(rows) - 1
    lazy, eager = overheads["lazy"], overheads["eager"]
    under, halved = (lazy < LAZY_BOUND).sum(), ((lazy <= eager / 2) & (eager > 0)).sum()
    return [
        Claim(
            f"lazy adds under {LAZY_BOUND:.0%} to all programs but one",
            "4 of 5",
            f"{under} of {len(lazy)}, with a mean of {percent(1 + lazy.mean())}",
            under >= len(lazy) - 1,
            _cause(rows),
        ),
        Claim(
            f"without it, shreds add no more than {EAGER_MEAN:.1%} on average",
            f"a mean of {EAGER_MEAN:+.1%}",
            f"a mean of {percent(1 + eager.mean())}",
            eager.mean() <= EAGER_MEAN,
            _cause(rows),
            excesses=[eager.mean() - EAGER_MEAN],
        ),
        Claim(
            "lazy halves the overhead of some programs",
            "some",
            f"{halved} of {len(lazy)}",
            halved > 0,
            f"It saves the retags and not the system calls: {percent(1 + lazy.mean())} against "
            f"{percent(1 + eager.mean())}.",
        ),
    ]


def _draw(axes: Axes, rows: pd.DataFrame) -> None:
    def label(ratio: float) -> str:
        return "" if ratio == 1 else f"{100 * (ratio - 1):+.2f}"

    bars(axes, rows, lambda some: _ratios(some).rename(columns=POLICIES), label)
    for level, dash, name in (
        (EAGER_MEAN, "--", "paper: mean, not lazy"),
        (LAZY_BOUND, ":", "paper: lazy's bound"),
    ):
        axes.axhline(1 + level, color="0.4", linewidth=0.8, linestyle=dash, label=name, zorder=0)
    # As in the paper, the axis does not start at 0.
    least, most = (_ratios(rows) - margins(_ratios, rows)).to_numpy().min(), axes.dataLim.y1
    margin = max(0.01, (most - least) / 10)
    axes.set_ylim(least - margin, most + 2 * margin)
    axes.set(ylabel="time over no shred's, and % added", xlabel="")


PART = Part(
    "figure8",
    "Figure 8: lazy domain adjustment",
    "The paper does not say which five C programs of SPEC it ran, nor how long their shreds were. "
    "That length decides the overhead, so a figure near the paper's is no reproduction of it.",
    grid([*IN_SPEC], "--steps", list(POLICIES), STEPS),
    _summary,
    claims,
    _draw,
    program=dict.fromkeys(IN_SPEC, Program.REAL),
)
