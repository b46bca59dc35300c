# SPDX-License-Identifier: MIT
"""Runs the parts of a paper, and shows each beside its claims."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from pinfold import console
from pinfold.errors import InputError, unknown
from pinfold.reproduce import drawing
from pinfold.reproduce.claims import Finding, judge, show_findings
from pinfold.reproduce.part import Part
from pinfold.reproduce.runs import run_all
from pinfold.spec.point import Point

CLAIMS_FILE = "claims.csv"


def _show(part: Part, rows: pd.DataFrame) -> None:
    summary = part.summary(rows).reset_index()
    console.out.print(f"\n{part.title}\n{part.note}\n")
    console.print_table(list(summary.columns), summary.to_dict("split")["data"])


def _write_claims(findings: dict[str, list[Finding]], file: Path) -> None:
    rows = [
        [name, f.claim.text, f.claim.paper, f.claim.ours, f.claim.holds, f.seeds, f.cause]
        for name, some in findings.items()
        for f in some
    ]
    columns = ["part", "claim", "paper", "ours", "holds", "true_for_seeds", "cause"]
    pd.DataFrame(rows, columns=columns).to_csv(file, index=False)


@dataclass(frozen=True)
class Paper:
    name: str
    parts: Sequence[Part]

    def _chosen(self, only: Sequence[str]) -> list[Part]:
        names = [part.name for part in self.parts]
        wanted = [each.strip().lower() for each in only] or names
        if strange := [each for each in wanted if each not in names]:
            raise InputError(unknown("part", strange[0], names))
        return [part for part in self.parts if part.name in wanted]

    def reproduce(self, machine: str, folder: Path, seeds: int, only: Sequence[str] = ()) -> int:
        """Returns the exit status: a claim that does not hold is a finding, and no failure."""
        point = Point.parse({"workload": "empty", "machine": machine})
        parts = self._chosen(only)
        if status := run_all(
            {part.sweep: part.experiment(machine, seeds) for part in parts}, folder
        ):
            return status

        spread = f"the mean of {seeds} seeds" if seeds > 1 else "one seed"
        setting = f"{point.profile.description}. Modelled cycles on {point.cores} cores, {spread}."
        console.out.print(console.printable(setting))
        findings = {}
        for part in parts:
            rows = part.rows(folder)
            findings[part.name] = judge(rows, part.claims)
            _show(part, rows)
            show_findings(findings[part.name])
            drawing.save(self.name, part, rows, findings[part.name], setting, folder)
        _write_claims(findings, folder / CLAIMS_FILE)
        console.err.print(f"The tables and the figures: {folder}")
        return 0
