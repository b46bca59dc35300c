# SPDX-License-Identifier: MIT
"""Figure 6: the time of a context switch away from a shred, a thread and a process."""

import pandas as pd
from matplotlib.axes import Axes

from pinfold.studies.papers.claims import Claim
from pinfold.studies.papers.drawing import bars
from pinfold.studies.papers.part import Part, Program, grid, per_repeat

KINDS = ["shred", "thread", "process"]
POLICIES = ["lazy", "eager"]


def _switches(rows: pd.DataFrame, way: str, policy: str = "lazy") -> pd.DataFrame:
    regions = per_repeat(rows, policy).loc[[f"{kind}_{way}" for kind in KINDS]]
    return regions.set_axis(pd.Index(KINDS, name="switch"))


def _summary(rows: pd.DataFrame) -> pd.DataFrame:
    ways = {
        (policy, way): _switches(rows, way, policy)
        for policy in POLICIES
        for way in ("away", "back")
    }
    counts = pd.concat(ways, names=["policy", "way"])
    events = counts[["rights_writes", "domain_faults", "retags", "tlb_misses"]].round(1)
    return counts[["cycles", "instructions"]].round().astype(int).join(events)


def claims(rows: pd.DataFrame) -> list[Claim]:
    away = _switches(rows, "away")
    shred, thread, process = away.cycles
    added = away - away.loc["thread"]
    writes, retags, flushes = (
        round(added[name]["shred"]) for name in ("rights_writes", "retags", "tlb_invalidations")
    )
    cause = (
        f"Leaving a shred adds {added.instructions['shred']:,.0f} instructions to a thread's "
        f"switch. Changing the address space adds {added.instructions['process']:,.0f}, and "
        f"{away.tlb_misses['process']:.1f} TLB misses, since tagged entries outlive it."
    )
    return [
        Claim(
            "a shred's switch costs more than a thread's",
            "about 100 µs more",
            f"{shred:,.0f} against {thread:,.0f} cycles",
            shred > thread,
            cause,
        ),
        Claim(
            "a shred's switch costs less than a process's",
            "much less",
            f"{shred:,.0f} against {process:,.0f} cycles",
            shred < process,
            cause,
        ),
        Claim(
            "it is nearer to a thread's than to a process's",
            "marginally more, and much less",
            f"{shred - thread:+,.0f} and {shred - process:+,.0f} cycles",
            abs(shred - thread) < abs(shred - process),
            cause,
        ),
        Claim(
            "it adds one rights write, and leaves page tables and TLB alone",
            "one DACR write",
            f"writes: {writes}, retags: {retags}, invalidations: {flushes}",
            (writes, retags, flushes) == (1, 0, 0),
            f"A thread's switch has {away.rights_writes['thread']:.1f} rights writes, and a "
            f"shred's {away.rights_writes['shred']:.1f}.",
        ),
    ]


def _cycles(rows: pd.DataFrame) -> pd.DataFrame:
    ways = {"away": "away, as in the paper", "back": "back, and the first access"}
    return pd.DataFrame({label: _switches(rows, way).cycles for way, label in ways.items()})


def _draw(axes: Axes, rows: pd.DataFrame) -> None:
    bars(axes, rows, _cycles)
    axes.set_ylabel("cycles for a switch, under lazy")


PART = Part(
    "figure6",
    "Figure 6: a context switch",
    "The paper's axis runs from 15,000 to 18,500 µs and its bars' values are not given, so only "
    "orderings are compared. Our tasks yield the core.",
    grid(["switches"], "--iterations", POLICIES),
    _summary,
    claims,
    _draw,
    program=Program.STAND_IN,
)
