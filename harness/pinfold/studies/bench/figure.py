# SPDX-License-Identifier: MIT
"""One measurement, and its target."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    unit: str = ""
    at_most: float | None = None
    at_least: float | None = None

    @property
    def met(self) -> bool:
        return (self.at_least or 0) <= self.value <= (self.at_most or float("inf"))

    def row(self) -> list[object]:
        bound = self.at_most or self.at_least
        target = f"{'at most' if self.at_most else 'at least'} {bound:.3g}" if bound else ""
        outcome = ("met" if self.met else "MISSED") if bound else ""
        return [self.what, round(self.value, 2), self.unit, target, outcome]
