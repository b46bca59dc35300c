# SPDX-License-Identifier: MIT
"""What --fail-if says, such as cycles>+5%."""

import math
import operator
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from pinfold.results.compare.pairs import Pairs
from pinfold.results.compare.seeds import Change
from pinfold.results.statistics import Interval
from pinfold.spec.axes import normal_key
from pinfold.support.errors import InputError, unknown

_TESTS = {
    ">=": operator.ge,
    "<=": operator.le,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}
_NUMBER = r"(?:\d{1,99}(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d{1,2})?"
# A program's number may have any name, so the rule is known by its end.
_RULE = re.compile(rf"(.+?)\s*({'|'.join(_TESTS)})\s*([+-]?)\s*({_NUMBER})\s*(%?)")
# A bound that is this many times nearer than the interval's end needs too many seeds to name.
_HOPELESS = 30


@dataclass(frozen=True)
class Rule:
    text: str
    metric: str
    test: str
    bound: float
    # What the bound is on: "percent" or "change" from the old count, or the new "count".
    unit: str

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (found := _RULE.fullmatch(text.strip())):
            raise InputError(
                f"fail-if: {text!r} must be like 'cycles>+5%', 'retags>+100' or 'retags>0'. "
                "Keep the quotes, or the shell takes > for itself"
            )
        name, test, sign, number, percent = found.groups()
        unit = "percent" if percent else "change" if sign else "count"
        return cls(text.strip(), name, test, float(sign + number), unit)

    def among(self, metrics: Collection[str]) -> Self:
        """Return the rule with its metric as the old sweep spells it. Raises InputError."""
        if self.metric in metrics:
            return self
        alike = [name for name in metrics if normal_key(name) == normal_key(self.metric)]
        if len(alike) != 1:
            raise InputError(f"fail-if: {unknown('column', self.metric, metrics)}")
        return replace(self, metric=alike[0])

    def broken(self, pairs: Pairs) -> "pd.Series[bool]":
        """A pair without the counter is left to the caller."""
        old, new = pairs.old[self.metric], pairs.new[self.metric]
        measured = {"percent": pairs.percent(self.metric), "change": new - old, "count": new}
        outcome: pd.Series[bool] = _TESTS[self.test](measured[self.unit], self.bound)
        return outcome & old.notna() & new.notna()

    def _measured(self, change: Change) -> tuple[Interval, float]:
        """Return what the rule is about, and its bound."""
        if self.unit != "percent":
            return Interval.of(change.new) if self.unit == "count" else change.excess(), self.bound
        if math.isfinite(change.percent.mean):
            return change.percent, self.bound
        return change.excess(self.bound / 100), 0

    def broken_by(self, change: Change) -> bool | None:
        """Return whether it is broken over the whole interval, or None if only over a part."""
        found, bound = self._measured(change)
        low, high = (_TESTS[self.test](end, bound) for end in (found.low, found.high))
        straddles = found.low < bound < found.high
        return None if math.isnan(found.margin) or straddles or low != high else low

    def needs(self, change: Change) -> str:
        """Say how many seeds would decide the rule."""
        found, bound = self._measured(change)
        if math.isnan(found.margin):
            return "It needs at least 2 seeds that have it in both sweeps"
        if (distance := abs(found.mean - bound)) * _HOPELESS < found.margin:
            return "It is so near the bound that it needs hundreds of seeds or more"
        return f"It needs about {max(found.count + 1, found.seeds_for(distance)):,} seeds"
