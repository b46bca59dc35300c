# SPDX-License-Identifier: MIT
"""Ranks in which a difference that the seeds cannot show is a tie."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from pinfold.results.statistics import Interval


@dataclass
class Place:
    # One more than the number of those that beat it.
    rank: int = 1
    ties: list[str] = field(default_factory=list)


def is_tie(ratio: Interval) -> bool:
    """With one seed, only equal counts tie."""
    return ratio.mean == 1 or ratio.holds(1)


def paired_ratio(over: Iterable[float], under: Iterable[float]) -> Interval:
    """Both have a value for each seed, in the same order."""
    return Interval.of(a / b for a, b in zip(over, under, strict=True) if b)


def places(order: Sequence[str], ratio: Callable[[str, str], Interval]) -> dict[str, Place]:
    """`order` starts with the best, and `ratio` is that of a better one to a worse one."""
    found = {name: Place() for name in order}
    for better, worse in combinations(order, 2):
        if is_tie(ratio(better, worse)):
            found[better].ties.append(worse)
            found[worse].ties.append(better)
        else:
            found[worse].rank += 1
    return found
