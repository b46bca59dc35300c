# SPDX-License-Identifier: MIT
"""What a paper says, beside what we measure. A claim that does not hold is a finding."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from pinfold.support import console


@dataclass(frozen=True)
class Claim:
    text: str
    paper: str
    ours: str
    holds: bool
    # What the counters say about it. Shown if it does not hold.
    cause: str = ""


@dataclass(frozen=True)
class Finding:
    # On the mean of the seeds.
    claim: Claim
    # Whether it holds for each seed alone.
    by_seed: Sequence[bool]

    @property
    def outcome(self) -> str:
        return "holds" if self.claim.holds else "DOES NOT HOLD"

    @property
    def seeds(self) -> str:
        return f"{sum(self.by_seed)} of {len(self.by_seed)}"

    @property
    def cause(self) -> str:
        return "" if self.claim.holds else self.claim.cause


def percent(ratio: float) -> str:
    return "" if pd.isna(ratio) else f"{100 * (ratio - 1):+.2f}%"


def judge(rows: pd.DataFrame, claims: Callable[[pd.DataFrame], list[Claim]]) -> list[Finding]:
    by_seed = [claims(some) for _, some in rows.groupby("seed")]
    return [
        Finding(claim, [each.holds for each in alone])
        for claim, *alone in zip(claims(rows), *by_seed, strict=True)
    ]


def show_findings(findings: Sequence[Finding]) -> None:
    console.out.print("")
    console.print_table(
        ["claim", "paper", "ours", "", "true for seeds"],
        [[f.claim.text, f.claim.paper, f.claim.ours, f.outcome, f.seeds] for f in findings],
    )
    # Several claims may have the same.
    for cause in dict.fromkeys(each.cause for each in findings if each.cause):
        console.out.print(f"Why not: {cause}")
