# SPDX-License-Identifier: MIT
"""Two sweeps' tables, paired by their axes and region."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from pinfold.results.record import Verdict
from pinfold.results.table import axes_of, load, metrics_of, unfinished
from pinfold.spec.axes import SEED
from pinfold.support.errors import InputError

# Of a sweep without axes.
_ONLY_POINT = "the only point"


def _text(value: object) -> str:
    """2 on one axis is 2.0 on another that also has 2.5."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _names(table: pd.DataFrame, axes: list[str]) -> list[str]:
    parts = [[f"{axis}={_text(value)}" for value in table[axis]] for axis in axes]
    return list(map(" ".join, zip(*parts, strict=True))) if axes else [_ONLY_POINT] * len(table)


def _seeds(table: pd.DataFrame, axes: list[str]) -> dict[str, tuple[str, str]]:
    seeds = list(map(_text, table[SEED])) if SEED in axes else [""] * len(table)
    others = _names(table, [axis for axis in axes if axis != SEED])
    return dict(zip(_names(table, axes), zip(others, seeds, strict=True), strict=True))


def _by_point(table: pd.DataFrame, axes: list[str], folder: Path) -> pd.DataFrame:
    """Indexed by the point's description and the region."""
    names = pd.Series(_names(table, axes), index=table.index, name="point", dtype=object)
    indexed = table.set_index([names, "region"])
    if indexed.index.has_duplicates:
        own = [name for name in axes_of(table) if name not in axes and table[name].nunique() > 1]
        cause = (
            f"the other sweep has no axis {own[0]}" + ". Give both --seeds" * (own[0] == SEED)
            if own
            else "{} has two rows for the region {}".format(
                *indexed.index[indexed.index.duplicated()][0]
            )
        )
        raise InputError(f"the points of {folder} cannot be paired: {cause}")
    return indexed


@dataclass(frozen=True)
class Pairs:
    # The counters that both have, for each point and region that passed in both.
    old: pd.DataFrame
    new: pd.DataFrame
    # The columns old and new, by point. "" where that sweep lacks the point.
    verdicts: pd.DataFrame
    # Points and regions that only one has, though the point passed in both.
    lost_regions: list[tuple[str, str]]
    new_regions: list[tuple[str, str]]
    # A sentence for each sweep that has not run all of its points.
    unfinished: list[str]
    # By point: its description without the seed, and its seed. That is "" unless it is an axis.
    seeds: dict[str, tuple[str, str]]
    # All that the old sweep has, whether or not the new one does.
    old_metrics: list[str]

    @classmethod
    def of(cls, old: Path, new: Path) -> Self:
        tables = load(old), load(new)
        axes = [axis for axis in axes_of(tables[0]) if axis in axes_of(tables[1])]
        metrics = [metric for metric in metrics_of(tables[0]) if metric in metrics_of(tables[1])]
        before, after = _by_point(tables[0], axes, old), _by_point(tables[1], axes, new)

        sides = {"old": before, "new": after}
        verdicts = pd.concat(
            {
                name: side.verdict.groupby("point", sort=False).first()
                for name, side in sides.items()
            },
            axis=1,
        ).fillna("")
        lacking = list(filter(None, map(unfinished, (old, new), tables)))
        if not (verdicts != "").all(axis=1).any():
            raise InputError(". ".join([f"{old} and {new} have no point in common", *lacking]))

        passed = verdicts.index[(verdicts == Verdict.PASS).all(axis=1)]
        before, after = (s[s.index.isin(passed, level="point")] for s in (before, after))
        both = before.index.intersection(after.index, sort=False)
        return cls(
            before.loc[both, metrics],
            after.loc[both, metrics],
            verdicts,
            list(before.index.difference(both, sort=False)),
            list(after.index.difference(both, sort=False)),
            lacking,
            _seeds(tables[0], axes) | _seeds(tables[1], axes),
            metrics_of(tables[0]),
        )

    def seeds_of(self, side: str) -> set[str]:
        """`side` is "old" or "new"."""
        return {self.seeds[point][1] for point in self.verdicts.index[self.verdicts[side] != ""]}

    @property
    def shared_seeds(self) -> set[str]:
        return self.seeds_of("old") & self.seeds_of("new")

    def on_shared_seeds(self) -> Self:
        """Leave out the points with a seed that only one sweep has, unless they failed."""
        shared = self.shared_seeds
        passed = self.verdicts.isin(["", Verdict.PASS]).all(axis=1)
        unpaired = [self.seeds[point][1] not in shared for point in self.verdicts.index]
        return replace(self, verdicts=self.verdicts[~(passed & pd.Series(unpaired, passed.index))])

    @property
    def regions(self) -> "pd.Index[str]":
        return self.old.index.get_level_values("region")

    def changed(self, metric: str) -> "pd.Series[bool]":
        old, new = self.old[metric], self.new[metric]
        return (old != new) & (old.notna() | new.notna())

    def percent(self, metric: str) -> "pd.Series[float]":
        """Infinite for a change from 0."""
        old, new = self.old[metric], self.new[metric]
        return (100 * (new - old) / old.abs()).where(old != new, 0.0)

    def describe(self, row: tuple[str, str], metric: str) -> str:
        old, new = (exact(side.at[row, metric]) for side in (self.old, self.new))
        return f"{row[0]}, region {row[1]}: {metric} went from {old} to {new}"


def exact(value: Any) -> str:
    """A count or a program's number, with all its digits."""
    if pd.isna(value):
        return "nothing"
    return f"{int(value):,}" if abs(value) < 2**63 and value == int(value) else f"{value:,.15g}"
