# SPDX-License-Identifier: MIT
"""A reference beside the model, and what a list of them comes to."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, fields
from enum import StrEnum
from pathlib import Path
from statistics import fmean
from typing import Any

from pinfold.results import file_kinds, outputs
from pinfold.support import console


class Role(StrEnum):
    # Only these count towards an error.
    TEST = "test"
    FITTED = "fitted"
    # Shown for comparison, though the two sides do not measure quite the same.
    ASIDE = "aside"


@dataclass(frozen=True)
class Comparison:
    machine: str
    what: str
    unit: str
    reference: float
    model: float
    role: Role = Role.TEST
    # How far two measurements of the reference disagree, as a share of it, where it has noise.
    noise: float | None = None

    @property
    def error(self) -> float:
        if not self.reference:
            return float("inf") if self.model else 0
        return self.model / self.reference - 1


@dataclass(frozen=True)
class Table:
    # Also its file's name.
    name: str
    title: str
    rows: Sequence[Comparison]
    # The most that the mean and the worst error may be, where there is a target.
    mean_target: float | None = None
    worst_target: float | None = None

    @property
    def errors(self) -> list[float]:
        return [abs(row.error) for row in self.rows if row.role is Role.TEST]

    def findings(self) -> list["Finding"]:
        if not self.errors:
            return []
        found = []
        for word, value, target in (
            ("mean", fmean(self.errors), self.mean_target),
            ("worst", max(self.errors), self.worst_target),
        ):
            text = f"{self.title}: {word} error of {len(self.errors)}: {value:.1%}"
            if target is None:
                found.append(Finding(text))
            else:
                found.append(Finding(f"{text}, for a target of {target:.0%}", value <= target))
        return found


@dataclass(frozen=True)
class Finding:
    text: str
    # None where there is no target.
    met: bool | None = None

    def __str__(self) -> str:
        return self.text + {None: "", True: " (met)", False: " (MISSED)"}[self.met]


@dataclass(frozen=True)
class Validation:
    name: str
    tables: list[Table]
    provenance: dict[str, Any]
    # Besides the tables' own.
    more: list[Finding] = field(default_factory=list)

    def findings(self) -> list[Finding]:
        return [each for table in self.tables for each in table.findings()] + self.more

    def show(self) -> None:
        for table in self.tables:
            console.out.print(f"\n{table.title}")
            header = ["machine", "what", "unit", "reference", "model", "error", ""]
            console.print_table(header, map(_shown, table.rows))
        console.out.print("", *map(str, self.findings()), sep="\n")

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        rows = io.StringIO()
        writer = csv.writer(rows)
        writer.writerow(["table", *(each.name for each in fields(Comparison)), "error"])
        for table in self.tables:
            for row in table.rows:
                writer.writerow(map(_rounded, [table.name, *asdict(row).values(), row.error]))
        summary = {"findings": list(map(str, self.findings())), "provenance": self.provenance}
        texts = {".csv": rows.getvalue(), ".json": json.dumps(summary, indent=1) + "\n"}
        for suffix, text in texts.items():
            outputs.write_text(folder / (self.name + suffix), file_kinds.VALIDATIONS[suffix], text)


def _rounded(value: object) -> object:
    return round(value, 4) if isinstance(value, float) else value


def _shown(row: Comparison) -> list[object]:
    numbers = [round(each, 3 if each < 10 else 1) for each in (row.reference, row.model)]
    notes = [] if row.noise is None else [f"noise {row.noise:.1%}"]
    notes += [] if row.role is Role.TEST else [row.role]
    return [row.machine, row.what, row.unit, *numbers, f"{row.error:+7.1%}", ", ".join(notes)]


def all_met(validations: Iterable[Validation]) -> bool:
    return all(found.met is not False for each in validations for found in each.findings())
