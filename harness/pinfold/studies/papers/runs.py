# SPDX-License-Identifier: MIT
"""The sweeps behind a paper's results."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from pinfold.results import outputs, table
from pinfold.results.file_kinds import Kind
from pinfold.results.record import PROGRAM_REGION, Verdict
from pinfold.spec.experiment import Experiment
from pinfold.support import console, processes
from pinfold.sweep.run import check_folder, sweep


def run_all(
    experiments: Mapping[str, Experiment], folder: Path, derived: Mapping[str, Kind] | None = None
) -> int:
    """Sweep each afresh, into a folder of its name, and return the exit status.

    `derived` names the files that the caller will make of the results. Earlier ones are removed,
    so that none outlives the results that it shows.
    """
    files = {folder / name: kind for name, kind in (derived or {}).items()}
    for name, experiment in experiments.items():
        check_folder(folder / name, experiment)
    for file, kind in files.items():
        outputs.check_file(file, kind)
    for file, kind in files.items():
        if outputs.remove(file, kind):
            console.err.print(f"Removed {file}, which shows the results that this run replaces")
    records = [
        record
        for name, experiment in experiments.items()
        for _, record in sweep(experiment, folder / name, processes.cpu_count(), fresh=True)
    ]
    if failed := [record for record in records if record.verdict is not Verdict.PASS]:
        console.err.print(f"{len(failed)} points did not pass, so there is nothing to compare")
    return max(record.verdict.exit_status for record in failed) if failed else 0


def own_regions(folder: Path) -> pd.DataFrame:
    rows = table.load(folder)
    return rows[rows.region != PROGRAM_REGION]
