# SPDX-License-Identifier: MIT
"""A metric's pairs, gathered over the seeds of each point and region."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from pinfold.results.compare.pairs import Pairs
from pinfold.results.statistics import Interval


def number(value: float) -> str:
    """A mean over seeds, with the digits that matter."""
    return f"{value:,.0f}" if abs(value) >= 100_000 else f"{value:,.6g}"


@dataclass(frozen=True)
class Change:
    # Without its seed.
    point: str
    region: str
    metric: str
    # Each has a value for each seed.
    old: list[float]
    new: list[float]

    @cached_property
    def percent(self) -> Interval:
        """Its mean is not finite if some seed moved from 0."""
        return Interval.of(
            100 * (new - old) / abs(old) if old else math.copysign(math.inf, new) if new else 0
            for old, new in zip(self.old, self.new, strict=True)
        )

    def excess(self, share: float = 0) -> Interval:
        """Return by how much the new values exceed the old ones, beyond a share of those."""
        pairs = zip(self.old, self.new, strict=True)
        return Interval.of(new - old - share * abs(old) for old, new in pairs)

    @property
    def shown(self) -> Interval:
        """The change in percent, or else in the metric's own unit."""
        return self.percent if math.isfinite(self.percent.mean) else self.excess()

    @property
    def is_tie(self) -> bool:
        return self.shown.holds(0)

    @property
    def size(self) -> float:
        return abs(self.percent.mean) if self.shown is self.percent else math.inf

    @property
    def text(self) -> str:
        found = self.shown
        form = "{:.2f}%".format if found is self.percent else number
        margin = f" ± {form(found.margin)}" if found.count > 1 else ""
        return f"{'+' * (found.mean >= 0)}{form(found.mean)}{margin}"

    def describe(self) -> str:
        return (
            f"{self.point}, region {self.region}: {self.metric} went from "
            f"{number(fmean(self.old))} to {number(fmean(self.new))} "
            f"({self.text} over {len(self.old)} seed{'s' * (len(self.old) > 1)})"
        )


def changes(pairs: Pairs, metric: str, *, with_equal: bool = True) -> list[Change]:
    """Return the largest first. A seed that lacks the metric on either side is left out."""
    found = defaultdict(list)
    for (point, region), old, new in zip(
        pairs.old.index, pairs.old[metric], pairs.new[metric], strict=True
    ):
        if not math.isnan(old + new):
            found[pairs.seeds[point][0], region].append((old, new))
    gathered = (
        Change(point, region, metric, [old for old, _ in each], [new for _, new in each])
        for (point, region), each in found.items()
    )
    wanted = (each for each in gathered if with_equal or each.old != each.new)
    return sorted(wanted, key=lambda each: -each.size)
