# SPDX-License-Identifier: MIT
"""Figure 3: memcpy into shared memory."""

from dataclasses import dataclass, replace
from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from pinfold.plot.style import STYLES
from pinfold.studies.papers.claims import Claim
from pinfold.studies.papers.intervals import margins, shown_as
from pinfold.studies.papers.mvee import modes
from pinfold.studies.papers.mvee.modes import FAULT, GUARDED, NATIVE, WRAPPED
from pinfold.studies.papers.part import Part, Program, product

# The guest's processor reports no fast strings, so its glibc never copies with rep movsb.
MOVES = "32-byte traps"
# Up to a cache line.
SMALL_BYTES = 64
# Our reading of the paper's "converge".
CONVERGED = 2
_PAGES = (4 << 20) // 4096


@dataclass(frozen=True)
class Series:
    mode: str
    # The workload's limits for each size. A trap takes so long that few will do.
    copies: int = 2000
    total: int = 1 << 20
    more: str = ""

    def count(self, size: int) -> int:
        return max(1, min(self.copies, self.total // size))


MONITORED = {
    FAULT: Series(FAULT, 20, 4 << 10, "--strings 1"),
    MOVES: Series(FAULT, 1, more="--smallest 1K --largest 16K --rehearse 0"),
    WRAPPED: Series(WRAPPED),
    GUARDED: Series(GUARDED),
}
# The native series that makes the very same copies as each of those.
BASELINES = {
    FAULT: f"native, as {FAULT}",
    MOVES: f"native, as {MOVES}",
    WRAPPED: NATIVE,
    GUARDED: NATIVE,
}
SERIES = {
    **{BASELINES[name]: replace(each, mode=NATIVE) for name, each in MONITORED.items()},
    **MONITORED,
}


def _options(series: str) -> dict[str, object]:
    each = SERIES[series]
    args = f"--copies {each.copies} --total {each.total} {each.more}".split()
    return {"workload": "copies", "args": args, **modes.options(each.mode)}


def _cycles(rows: pd.DataFrame) -> pd.DataFrame:
    """For one copy, by bytes and series."""
    sizes = rows.region.str.removeprefix("copy-").astype(int)
    counts = [SERIES[name].count(size) for name, size in zip(rows.series, sizes, strict=True)]
    each = rows.assign(bytes=sizes, cycles=rows.cycles.astype(float) / counts)
    return each.pivot_table("cycles", "bytes", "series")[list(SERIES)]


def _summary(rows: pd.DataFrame) -> pd.DataFrame:
    cycles = _cycles(rows)
    shown = cycles.map(lambda value: "" if pd.isna(value) else f"{value:,.0f}")
    shown["fault-based / wrapped"] = (cycles[FAULT] / cycles[WRAPPED]).map(shown_as(",.0f"))
    return shown


def claims(rows: pd.DataFrame) -> list[Claim]:
    cycles = _cycles(rows)
    small, largest = cycles.loc[:SMALL_BYTES], cycles.iloc[-1]
    gain, key = small[FAULT] / small[WRAPPED], small[GUARDED] - small[WRAPPED]
    ratios = largest / largest[WRAPPED]
    return [
        Claim(
            f"up to {SMALL_BYTES} bytes, the agent is at least 100 times cheaper than the handler",
            "two orders of magnitude",
            f"{gain.min():,.0f} to {gain.max():,.0f} times",
            gain.min() >= 100,
            f"A small copy takes {small[FAULT].min():,.0f} cycles or more by traps, and up to "
            f"{small[WRAPPED].max():,.0f} in the agent.",
        ),
        Claim(
            f"at 4 MiB, the handler takes at most {CONVERGED} times as long as the agent",
            "they converge",
            f"{ratios[FAULT]:,.1f} times",
            ratios[FAULT] <= CONVERGED,
            "There is one trap, but the monitor fetches each page from each variant with a system "
            f"call, on one core: {largest[FAULT] / _PAGES:,.0f} cycles a page. The agents work "
            f"side by side, and take {largest[WRAPPED] / _PAGES:,.0f}.",
        ),
        Claim(
            "with a key on its buffer, the agent is still at least 100 times cheaper",
            "not in the paper",
            f"{(small[FAULT] / small[GUARDED]).min():,.0f} times; the key adds {key.mean():,.0f} "
            "cycles to a small copy",
            (small[FAULT] / small[GUARDED]).min() >= 100,
            "Each access opens and closes the key, which is two writes of PKRU in each variant.",
        ),
    ]


def _draw(axes: Axes, rows: pd.DataFrame) -> None:
    def relative(some: pd.DataFrame) -> pd.DataFrame:
        cycles = _cycles(some)
        return pd.DataFrame({name: cycles[name] / cycles[own] for name, own in BASELINES.items()})

    means, reach = relative(rows), margins(relative, rows)
    for name, (colour, marker, line, _) in zip(means, STYLES, strict=False):
        axes.plot(means[name], label=name, color=colour, marker=marker, linestyle=line)
        axes.vlines(means.index, (means - reach)[name], (means + reach)[name], color=colour)
    axes.set_xscale("log", base=2)
    axes.set(yscale="log", xlabel="bytes in a copy", ylabel="time / native", ylim=(1, None))
    axes.set_xticks([16**n for n in range(6)], ["1", "16", "256", "4K", "64K", "1M"])
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.grid(axis="y")


PART = Part(
    "figure3",
    "Figure 3: memcpy into shared memory",
    "The table has cycles for a copy. Two variants. The paper makes 100,000 copies of each size, "
    "and we up to 2,000. From 2 KiB on, the fault-based series uses rep movsb, as the paper's "
    "glibc does. The guest's own would trap for every 32 bytes, as its short series shows. "
    "Each series is drawn over a native one that makes the same copies.",
    partial(product, options=_options, series=list(SERIES)),
    _summary,
    claims,
    _draw,
    program=Program.STAND_IN,
)
