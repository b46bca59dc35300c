# SPDX-License-Identifier: MIT
"""Commands that compare policies, and show their traces."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from pinfold.cli.options import (
    DryRun,
    ExperimentName,
    Jobs,
    SweepFolder,
    experiment_named,
    seeds_option,
)
from pinfold.cli.sweeps import table_to_rank
from pinfold.spec.axes import DEFAULT_SEEDS, SEED
from pinfold.support import console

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
    address_spaces: Annotated[
        str | None, Option(metavar="N", help="As in run.  [default: the trace's, or 1]")
    ] = None,
    machine: Annotated[
        str | None, Option(metavar="NAME", help="[default: the trace's, or cortex-a7]")
    ] = None,
    flush: Annotated[str | None, Option(metavar="HOW", help="As in run.")] = None,
    when: Annotated[str | None, Option("--open", metavar="WHEN", help="As in run.")] = None,
    seed: Annotated[str | None, Option(metavar="N", help="[default: the trace's, or 1]")] = None,
    constants: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=N", help="Change a constant of the estimate. Repeatable."),
    ] = None,
    region: Annotated[
        str | None, Option(metavar="NAME", help="Count only this.  [default: the whole trace]")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the outcome as JSON.")] = False,
) -> None:
    """Run policies over a trace, beside the optimum."""
    from pinfold.lab.replay import run_replay, show

    options = {"domains": domains, "machine": machine, "flush": flush, "open": when, "seed": seed}
    given = {**options, "address_spaces": address_spaces, "constants": constants, "region": region}
    outcome = run_replay(trace, policies or (), {k: v for k, v in given.items() if v is not None})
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
    seeds: Annotated[int | None, seeds_option(f"the experiment's, or {DEFAULT_SEEDS}")] = None,
    output: SweepFolder = None,
    jobs: Jobs = None,
    dry_run: DryRun = False,
) -> None:
    """Sweep an experiment, and rank its policies by their isolation cycles."""
    from pinfold.lab.tournament import show, with_policies

    plan = experiment_named(experiment, seeds=seeds)
    if SEED not in plan.axes and all(point.seed == 1 for _, point in plan.points):
        plan = experiment_named(experiment, seeds=DEFAULT_SEEDS)
    plan = with_policies(plan, policies or ())
    folder = output or Path(f"{experiment.stem}-results")
    show(table_to_rank(plan, folder, jobs, dry_run=dry_run))


@commands.command()
def timeline(
    trace: Annotated[Path, Argument(help="From run --trace, or a CSV file with core and pool.")],
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help="A .json file.")],
    machine: Annotated[
        str | None, Option(metavar="NAME", help="Whose clock to use.  [default: the trace's]")
    ] = None,
) -> None:
    """Turn a trace into a timeline for Perfetto, with a track for each core."""
    from pinfold.timeline.convert import convert

    convert(trace, output, machine)
    console.err.print(f"The timeline, to open in Perfetto: {output}")
