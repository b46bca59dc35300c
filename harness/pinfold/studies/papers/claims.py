# SPDX-License-Identifier: MIT
"""What a paper says, beside what we measure. A claim that does not hold is a finding."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from pinfold.results.statistics import Interval
from pinfold.support import console


@dataclass(frozen=True)
class Claim:
    text: str
    paper: str
    ours: str
    holds: bool
    # What the counters say about it. Shown if it does not hold.
    cause: str = ""
    # For a bound on ratios: by how much each exceeds it, so that each gets an interval.
    excesses: Sequence[float] = ()
    # It is about every run, so one seed can refute it.
    of_every_run: bool = False


@dataclass(frozen=True)
class Finding:
    # On the mean of the seeds.
    claim: Claim
    # For each seed alone.
    by_seed: Sequence[Claim]

    @property
    def decided(self) -> bool:
        """Whether the intervals of its excesses, or else most of the seeds, bear it out."""
        claim = self.claim
        if claim.of_every_run or len(self.by_seed) < 2:
            return True
        if not claim.excesses:
            return Interval.of(bool(c.holds) == bool(claim.holds) for c in self.by_seed).low > 0.5
        found = list(map(Interval.of, zip(*(each.excesses for each in self.by_seed), strict=True)))
        return all(i.high <= 0 for i in found) if claim.holds else any(i.low > 0 for i in found)

    @property
    def outcome(self) -> str:
        if not self.decided:
            return "UNDECIDED"
        return "holds" if self.claim.holds else "DOES NOT HOLD"

    @property
    def seeds(self) -> str:
        return f"{sum(bool(each.holds) for each in self.by_seed)} of {len(self.by_seed)}"

    @property
    def cause(self) -> str:
        return "" if self.claim.holds or not self.decided else self.claim.cause


def percent(ratio: float) -> str:
    return "" if pd.isna(ratio) else f"{100 * (ratio - 1):+.2f}%"


def judge(rows: pd.DataFrame, claims: Callable[[pd.DataFrame], list[Claim]]) -> list[Finding]:
    by_seed = [claims(some) for _, some in rows.groupby("seed")]
    return [Finding(claim, alone) for claim, *alone in zip(claims(rows), *by_seed, strict=True)]


def show_findings(findings: Sequence[Finding]) -> None:
    console.out.print("")
    console.print_table(
        ["claim", "paper", "ours", "", "true for seeds"],
        [[f.claim.text, f.claim.paper, f.claim.ours, f.outcome, f.seeds] for f in findings],
    )
    if not all(each.decided for each in findings):
        console.out.print("These seeds cannot decide a claim that is UNDECIDED. Try more --seeds")
    # Several claims may have the same.
    for cause in dict.fromkeys(each.cause for each in findings if each.cause):
        console.out.print(f"Why not: {cause}")
