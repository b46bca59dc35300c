# SPDX-License-Identifier: MIT
"""Commands that compare policies."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from pinfold.cli.options import DryRun, ExperimentName, Jobs, experiment_named
from pinfold.support import console, processes

commands = typer.Typer()


@commands.command()
def replay(
    trace: Annotated[Path, Argument(help="From run --trace, or a CSV file with core and pool.")],
    policies: Annotated[
        list[str] | None,
        Option("--policy", metavar="NAME", help="Also a .c file, opt or libmpk:RATE. Repeatable."),
    ] = None,
    domains: Annotated[
        str | None, Option(metavar="N", help="From 1 to 4096.  [default: the trace's, or all]")
    ] = None,
    machine: Annotated[
        str | None, Option(metavar="NAME", help="[default: the trace's, or cortex-a7]")
    ] = None,
    flush: Annotated[str | None, Option(metavar="HOW", help="As in run.")] = None,
    when: Annotated[str | None, Option("--open", metavar="WHEN", help="As in run.")] = None,
    seed: Annotated[str | None, Option(metavar="N", help="[default: the trace's, or 1]")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the outcome as JSON.")] = False,
) -> None:
    """Run policies over a trace, beside the optimum."""
    from pinfold.lab.replay import run_replay, show

    options = {"domains": domains, "machine": machine, "flush": flush, "open": when, "seed": seed}
    outcome = run_replay(trace, policies or (), {k: v for k, v in options.items() if v is not None})
    if as_json:
        print(json.dumps(outcome.model_dump(mode="json")))
    else:
        show(outcome)


@commands.command()
def tournament(
    experiment: ExperimentName,
    policies: Annotated[
        list[str] | None, Option("--policy", metavar="NAME", help="One more to rank. Repeatable.")
    ] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="DIR", help="[default: NAME-results]")
    ] = None,
    jobs: Jobs = None,
    dry_run: DryRun = False,
) -> None:
    """Sweep an experiment, and rank its policies by their isolation cycles."""
    from pinfold.lab.tournament import isolation_cycles, show, with_policies
    from pinfold.results.table import FILE_NAME, load
    from pinfold.sweep.dry_run import rehearse
    from pinfold.sweep.run import sweep

    plan = with_policies(experiment_named(experiment), policies or ())
    folder = output or Path(f"{experiment.stem}-results")
    if dry_run:
        rehearse(plan, folder, jobs or processes.cpu_count())
        return

    results = sweep(plan, folder, jobs or processes.cpu_count())
    console.err.print(f"The table: {folder / FILE_NAME}")
    if status := max(record.verdict.exit_status for _, record in results):
        console.err.print("Not every point passed, so nothing is ranked")
        raise typer.Exit(status)
    show(isolation_cycles(load(folder)))
