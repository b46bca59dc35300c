# SPDX-License-Identifier: MIT
"""What --fail-if says, such as cycles>+5%."""

import operator
import re
from dataclasses import dataclass
from typing import Self

import pandas as pd

from pinfold.results.compare.pairs import Pairs
from pinfold.spec.counters import METRICS
from pinfold.support.errors import InputError, unknown

_TESTS = {
    ">=": operator.ge,
    "<=": operator.le,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}
_RULE = re.compile(rf"([\w-]+)\s*({'|'.join(_TESTS)})\s*([+-]?)\s*(\d+(?:\.\d+)?|\.\d+)\s*(%?)")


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
        if (metric := name.lower().replace("-", "_")) not in METRICS:
            raise InputError(f"fail-if: {unknown('counter', name, METRICS)}")
        unit = "percent" if percent else "change" if sign else "count"
        return cls(text.strip(), metric, test, float(sign + number), unit)

    def broken(self, pairs: Pairs) -> "pd.Series[bool]":
        """A pair without the counter is left to the caller."""
        old, new = pairs.old[self.metric], pairs.new[self.metric]
        measured = {"percent": pairs.percent(self.metric), "change": new - old, "count": new}
        outcome: pd.Series[bool] = _TESTS[self.test](measured[self.unit], self.bound)
        return outcome & old.notna() & new.notna()
