# SPDX-License-Identifier: MIT
"""Sweeps from Python."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pinfold.results import table
from pinfold.support import memo, processes, sources

if TYPE_CHECKING:
    import pandas as pd


def run_sweep(
    experiment: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    *,
    jobs: int | None = None,
    fresh: bool = False,
    seeds: int | None = None,
    **options: Any,
) -> "pd.DataFrame":
    """As `pinfold sweep`, of a file or a built-in name, with point options. Returns the table."""
    from pinfold.spec.experiment import load_experiment
    from pinfold.sweep.run import sweep

    memo.begin_command()
    path = sources.experiments().get(str(experiment), Path(experiment))
    plan = load_experiment(path, seeds=seeds, **options)
    sweep(plan, Path(folder), jobs or processes.cpu_count(), fresh=fresh)
    return table.load(folder)
