# SPDX-License-Identifier: MIT
"""95% intervals over seeds, by Student's t."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean, stdev

CONFIDENCE = 0.95


def t_quantile(count: int) -> float:
    """Return how many standard errors the interval of so many seeds reaches to each side."""
    # It takes a moment to import.
    from scipy.special import stdtrit

    return float(stdtrit(count - 1, (1 + CONFIDENCE) / 2))


@dataclass(frozen=True)
class Interval:
    """The mean of some seeds' values, give or take `margin`. One seed has a margin of NaN."""

    mean: float
    margin: float
    count: int

    @classmethod
    def of(cls, values: Iterable[float]) -> "Interval":
        """For a ratio, give each seed's own, so that what both sides owe to the seed cancels."""
        known = [float(each) for each in values if not math.isnan(each)]
        count = len(known)
        if count < 2 or not all(map(math.isfinite, known)):
            return cls(sum(known) / count if known else math.nan, math.nan, count)
        return cls(fmean(known), t_quantile(count) * stdev(known) / math.sqrt(count), count)

    @property
    def low(self) -> float:
        return self.mean - self.margin

    @property
    def high(self) -> float:
        return self.mean + self.margin

    def holds(self, value: float) -> bool:
        """Return whether the seeds cannot tell the mean from `value`, which makes a tie."""
        return self.low <= value <= self.high

    def seeds_for(self, margin: float) -> int:
        """Return about how many seeds would give that margin, if they spread as these do."""
        deviation = self.margin * math.sqrt(self.count) / t_quantile(self.count)
        count = max(2, math.ceil((t_quantile(10**6) * deviation / margin) ** 2))
        while t_quantile(count) * deviation > margin * math.sqrt(count):
            count += 1
        return count
