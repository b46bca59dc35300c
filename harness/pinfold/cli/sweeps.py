# SPDX-License-Identifier: MIT
"""Commands that run experiments."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from pinfold.cli import show
from pinfold.cli.options import (
    DryRun,
    ExperimentName,
    Jobs,
    RegionName,
    experiment_named,
    takes_point_options,
)
from pinfold.results.record import Verdict
from pinfold.support import console, processes
from pinfold.support.errors import InputError

commands = typer.Typer()


@commands.command()
@takes_point_options
def sweep(
    experiment: ExperimentName,
    *,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="DIR", help="[default: NAME-results]")
    ] = None,
    jobs: Jobs = None,
    dry_run: DryRun = False,
    fresh: Annotated[bool, Option("--fresh", help="Run finished and cached points too.")] = False,
    on_slurm: Annotated[bool, Option("--slurm", help="Run the points as a job array.")] = False,
    sbatch: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="An option for Slurm. Repeatable.")
    ] = None,
    options: dict[str, object],
) -> None:
    """Run the points of an experiment that have not run yet. Point options overrule the file."""
    from pinfold.results.table import FILE_NAME
    from pinfold.sweep import run as sweeps
    from pinfold.sweep import slurm
    from pinfold.sweep.dry_run import rehearse

    if sbatch and not on_slurm:
        raise InputError("--sbatch is for --slurm")
    plan = experiment_named(experiment, options)
    folder = output or Path(f"{experiment.stem}-results")
    runner = slurm.Slurm.parse(sbatch or (), folder) if on_slurm else sweeps.run_here
    jobs = jobs or (slurm.JOBS_AT_ONCE if on_slurm else processes.cpu_count())
    if dry_run:
        rehearse(plan, folder, jobs, fresh=fresh)
        return

    results = sweeps.sweep(plan, folder, jobs, fresh=fresh, runner=runner)
    show.show_sweep(plan.axes, results)
    passed = sum(record.verdict is Verdict.PASS for _, record in results)
    console.err.print(f"{passed} of {len(results)} points passed. The table: {folder / FILE_NAME}")
    raise typer.Exit(max(record.verdict.exit_status for _, record in results))


@commands.command()
def sensitivity(
    experiment: ExperimentName,
    by: Annotated[str, Option(metavar="AXIS", help="The axis whose values are ranked.")] = "policy",
    region: RegionName = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="DIR", help="[default: NAME-sensitivity]")
    ] = None,
    jobs: Jobs = None,
    dry_run: DryRun = False,
) -> None:
    """Show whether a ranking survives halving and doubling each estimated constant."""
    from pinfold.results.table import FILE_NAME, load
    from pinfold.studies.sensitivity import findings, ranked_axis, show, vary
    from pinfold.sweep import run as sweeps
    from pinfold.sweep.dry_run import rehearse

    nominal = experiment_named(experiment)
    axis = ranked_axis(nominal, by)
    plan, impossible = vary(nominal)
    folder = output or Path(f"{experiment.stem}-sensitivity")
    if impossible:
        console.err.print(f"Left out, as impossible or no change: {', '.join(impossible)}")
    if dry_run:
        rehearse(plan, folder, jobs or processes.cpu_count())
        return

    results = sweeps.sweep(plan, folder, jobs or processes.cpu_count())
    console.err.print(f"The table: {folder / FILE_NAME}")
    if status := max(record.verdict.exit_status for _, record in results):
        console.err.print("Not every point passed, so nothing is ranked")
        raise typer.Exit(status)
    show(list(findings(load(folder), axis, region)))
