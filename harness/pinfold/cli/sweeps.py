# SPDX-License-Identifier: MIT
"""Commands that run experiments."""

from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from pinfold.cli import show
from pinfold.cli.options import (
    DryRun,
    ExperimentName,
    Jobs,
    RegionName,
    SweepFolder,
    experiment_named,
    seeds_option,
    takes_point_options,
)
from pinfold.results.manifest import TABLE
from pinfold.results.record import Verdict
from pinfold.results.table import load
from pinfold.spec.architecture import ARM, X86
from pinfold.spec.axes import DEFAULT_SEEDS
from pinfold.spec.experiment import Experiment
from pinfold.spec.figures import check_figures
from pinfold.support import console, processes
from pinfold.support.errors import InputError, unknown

if TYPE_CHECKING:
    import pandas as pd

commands = typer.Typer()

Seeds = Annotated[int | None, seeds_option("the experiment's")]


@commands.command()
@takes_point_options
def sweep(
    experiment: ExperimentName,
    *,
    output: SweepFolder = None,
    jobs: Jobs = None,
    seeds: Seeds = None,
    precision: Annotated[
        str | None,
        Option(metavar="P%", help="Add seeds, up to 100, until each 95% interval is within P%."),
    ] = None,
    baseline: Annotated[
        str | None,
        Option(metavar="AXIS=VALUE", help="Of the ratios for --precision.  [default: policy=none]"),
    ] = None,
    dry_run: DryRun = False,
    fresh: Annotated[bool, Option("--fresh", help="Run finished and cached points too.")] = False,
    on_slurm: Annotated[bool, Option("--slurm", help="Run the points as a job array.")] = False,
    sbatch: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="An option for Slurm. Repeatable.")
    ] = None,
    options: dict[str, object],
) -> None:
    """Run the points of an experiment that have not run yet. Point options overrule the file."""
    from pinfold.sweep import run as sweeps
    from pinfold.sweep import slurm
    from pinfold.sweep.dry_run import rehearse
    from pinfold.sweep.precision import Precision

    if sbatch and not on_slurm:
        raise InputError("--sbatch is for --slurm")
    if baseline is not None and precision is None:
        raise InputError("--baseline is for --precision")
    plans = lru_cache(1)(partial(experiment_named, experiment, options))
    check_figures(plan := plans(seeds))
    goal = None if precision is None else Precision.parse(precision, baseline, plan)
    folder = output or Path(f"{experiment.stem}-results")
    runner = slurm.Slurm.parse(sbatch or (), folder) if on_slurm else sweeps.run_here
    jobs = jobs or (slurm.JOBS_AT_ONCE if on_slurm else processes.cpu_count())
    if dry_run:
        count = goal.first_count(plans, folder, fresh=fresh) if goal else seeds
        rehearse(plans(count), folder, jobs, fresh=fresh)
        if goal:
            print(f"That is for {count} seeds. --precision may add more, up to {goal.most}")
        return

    if goal:
        results, reached = goal.sweep(plans, folder, jobs, fresh=fresh, runner=runner)
    else:
        results, reached = sweeps.sweep(plan, folder, jobs, fresh=fresh, runner=runner), ""
    show.show_sweep(list(results[0][0]), results)
    if reached:
        console.out.print(console.printable(reached))
    passed = sum(record.verdict is Verdict.PASS for _, record in results)
    console.err.print(f"{passed} of {len(results)} points passed. The table: {folder / TABLE}")
    raise typer.Exit(max(record.verdict.exit_status for _, record in results))


def table_to_rank(
    plan: Experiment, folder: Path, jobs: int | None, *, dry_run: bool
) -> "pd.DataFrame":
    """Sweep, and return the table. The command ends here unless every point has run and passed."""
    from pinfold.sweep import run as sweeps
    from pinfold.sweep.dry_run import rehearse

    if dry_run:
        rehearse(plan, folder, jobs or processes.cpu_count())
        raise typer.Exit
    results = sweeps.sweep(plan, folder, jobs or processes.cpu_count())
    console.err.print(f"The table: {folder / TABLE}")
    if status := max(record.verdict.exit_status for _, record in results):
        console.err.print("Not every point passed, so nothing is ranked")
        raise typer.Exit(status)
    return load(folder)


@commands.command()
@takes_point_options
def sensitivity(
    experiment: ExperimentName,
    *,
    by: Annotated[str, Option(metavar="AXIS", help="The axis whose values are ranked.")] = "policy",
    constants_to_vary: Annotated[
        list[str] | None,
        Option("--constant", metavar="NAME", help="Repeatable.  [default: every estimate]"),
    ] = None,
    seeds: Seeds = None,
    region: RegionName = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="DIR", help="[default: NAME-sensitivity]")
    ] = None,
    jobs: Jobs = None,
    dry_run: DryRun = False,
    options: dict[str, object],
) -> None:
    """Show whether a ranking survives halving and doubling each estimated constant."""
    from pinfold.studies.sensitivity import findings, ranked_axis, show, vary

    nominal = experiment_named(experiment, options, seeds)
    axis = ranked_axis(nominal, by)
    plan, impossible = vary(nominal, constants_to_vary or ())
    folder = output or Path(f"{experiment.stem}-sensitivity")
    if impossible:
        console.err.print(f"Left out, as impossible or no change: {', '.join(impossible)}")
    show(list(findings(table_to_rank(plan, folder, jobs, dry_run=dry_run), axis, region)))


@commands.command()
def reproduce(
    paper: Annotated[str, Argument(help="shreds, smv, salus or mvee")],
    machine: Annotated[
        str | None, Option(metavar="NAME", help="[default: cortex-a7, or cascadelake for mvee]")
    ] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="DIR", help="[default: PAPER-results]")
    ] = None,
    seeds: Annotated[int, Option(min=1, max=100, help="Runs of each point.")] = DEFAULT_SEEDS,
    only: Annotated[
        list[str] | None,
        Option(metavar="PART", help="Just this table or figure, such as figure6. Repeatable."),
    ] = None,
) -> None:
    """Set a paper's results beside fresh runs."""
    from pinfold.studies.papers import mvee, salus, shreds, smv

    papers = {"shreds": shreds, "smv": smv, "salus": salus, "mvee": mvee}
    if (name := paper.strip().lower()) not in papers:
        raise InputError(unknown("paper", paper, papers))
    machine = machine or (X86 if name == "mvee" else ARM).reference_machine
    folder = output or Path(f"{name}-results")
    raise typer.Exit(papers[name].PAPER.reproduce(machine, folder, seeds, only or ()))
