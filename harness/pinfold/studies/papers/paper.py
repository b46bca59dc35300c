# SPDX-License-Identifier: MIT
"""Runs the parts of a paper, and shows each beside its claims."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from pinfold.results import file_kinds, outputs
from pinfold.spec.axes import SEED
from pinfold.spec.experiment import Experiment
from pinfold.studies.papers import drawing
from pinfold.studies.papers.claims import Finding, judge, show_findings
from pinfold.studies.papers.part import Part, Program
from pinfold.studies.papers.runs import run_all
from pinfold.support import console
from pinfold.support.errors import InputError, unknown

CLAIMS_FILE = "claims.csv"


def _setting(experiment: Experiment) -> str:
    """The points of a part have one machine, and one number of cores."""
    (_, point), seeds = experiment.points[0], len(experiment.values(SEED))
    cores = f"{point.cores} cores" if point.cores > 1 else "one core"
    spread = f"the mean of {seeds} seeds" if seeds > 1 else "one seed"
    return f"{point.profile.description}. Modelled cycles on {cores}, {spread}."


def _show(part: Part, rows: pd.DataFrame, setting: str) -> None:
    summary = part.table(rows)
    nature = f" Each row is of {part.program}." if isinstance(part.program, Program) else ""
    console.out.print(f"\n{part.title}\n{console.printable(setting)} {part.note}{nature}\n")
    console.print_table(list(summary.columns), summary.to_dict("split")["data"])
    if "±" in summary.to_csv():
        console.out.print("After ± is the 95% interval. One that holds the baseline is a tie.")


def _write_claims(findings: dict[str, list[Finding]], file: Path) -> None:
    rows = [
        [
            name,
            f.claim.text,
            f.claim.paper,
            f.claim.ours,
            f.claim.holds,
            f.seeds,
            f.cause,
            f.decided,
        ]
        for name, some in findings.items()
        for f in some
    ]
    columns = ["part", "claim", "paper", "ours", "holds", "true_for_seeds", "cause", "decided"]
    text = pd.DataFrame(rows, columns=columns).to_csv(index=False)
    outputs.write_text(file, file_kinds.CLAIMS, text)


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
        parts = self._chosen(only)
        experiments = {part.sweep: part.experiment(machine, seeds) for part in parts}
        derived = {CLAIMS_FILE: file_kinds.CLAIMS}
        for part in parts:
            derived |= {part.name + each: file_kinds.FIGURES[each] for each in drawing.SUFFIXES}
        if status := run_all(experiments, folder, derived):
            return status

        findings = {}
        for part in parts:
            rows, setting = part.rows(folder), _setting(experiments[part.sweep])
            findings[part.name] = judge(rows, part.claims)
            _show(part, rows, setting)
            show_findings(findings[part.name])
            drawing.save(self.name, part, rows, findings[part.name], setting, folder)
        _write_claims(findings, folder / CLAIMS_FILE)
        console.err.print(f"The tables and the figures: {folder}")
        return 0
