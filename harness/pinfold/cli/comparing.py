# SPDX-License-Identifier: MIT
"""Commands that set new results beside stored ones."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from pinfold.backends.dispatch import run_guest
from pinfold.boot.building import build_guests
from pinfold.cli import debugging, show
from pinfold.cli.options import (
    ExperimentName,
    Jobs,
    experiment_named,
    log_folder,
    seeds_option,
    takes_point_options,
)
from pinfold.cli.points import Gdb, Shell
from pinfold.results import file_kinds, outputs
from pinfold.results.manifest import RECORD
from pinfold.results.record import read_record
from pinfold.spec.axes import SEED
from pinfold.spec.experiment import Experiment
from pinfold.support import console, processes
from pinfold.support.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from pinfold.sweep.rerun import Stored

commands = typer.Typer()

# For git bisect run. Any status above 127 ends the bisection.
BAD, SKIP, ABORT = 1, 125, 255

Rules = Annotated[
    list[str] | None,
    Option("--fail-if", metavar="RULE", help="Such as 'cycles>+5%' or 'retags>0'. Repeatable."),
]
Regions = Annotated[
    list[str] | None, Option("--region", metavar="NAME", help="Repeatable.  [default: all]")
]


@commands.command()
def compare(
    old: Annotated[Path, Argument(help="A sweep's folder.")],
    new: Annotated[Path, Argument(help="Another.")],
    rules: Rules = None,
    regions: Regions = None,
    strict: Annotated[
        bool, Option("--strict", help="Fail too if the seeds cannot decide a rule.")
    ] = False,
    markdown: Annotated[
        Path | None, Option(metavar="FILE", help="Also write a summary for a pull request.")
    ] = None,
) -> None:
    """Set two sweeps side by side, and fail on a regression."""
    from pinfold.results.compare import summary
    from pinfold.results.compare.judgement import judge
    from pinfold.results.compare.rules import Rule

    if markdown:
        outputs.check_file(markdown, file_kinds.SUMMARY)
    judgement = judge(old, new, list(map(Rule.parse, rules or ())), regions or (), strict=strict)
    summary.show(judgement)
    if markdown:
        outputs.write_text(markdown, file_kinds.SUMMARY, summary.as_markdown(judgement))
    raise typer.Exit(judgement.exit_status)


def _plan_against(
    old: "pd.DataFrame", experiment: Path, options: dict[str, object], seeds: int | None
) -> Experiment:
    """Return the experiment with seeds that pair with those of the table `old`."""
    from pinfold.results.table import axes_of

    own = old[SEED].unique().tolist() if SEED in axes_of(old) else []
    by_default = own if own and SEED not in options else None
    plan = experiment_named(experiment, options, seeds or by_default)
    new = plan.values(SEED)
    if len({*own} & {*new}) < 2 and (own[1:] or new[1:]):
        raise InputError(
            "this sweep and that of --against would share fewer than 2 seeds. "
            "Give both the same --seeds"
        )
    return plan


@commands.command()
@takes_point_options
def bisect(
    experiment: ExperimentName,
    *,
    against: Annotated[
        Path | None, Option(metavar="DIR", help="The sweep of a good commit, for --fail-if.")
    ] = None,
    rules: Rules = None,
    regions: Regions = None,
    seeds: Annotated[int | None, seeds_option("those of --against, or the experiment's")] = None,
    strict: Annotated[
        bool, Option("--strict", help="Skip a commit for which the seeds cannot decide a rule.")
    ] = False,
    jobs: Jobs = None,
    options: dict[str, object],
) -> None:
    """Judge one commit for git bisect run: 0 is good, 1 bad, and 125 does not build."""
    from pinfold.results.compare import summary
    from pinfold.results.compare.judgement import judge
    from pinfold.results.compare.rules import Rule
    from pinfold.results.table import load, metrics_of, unfinished
    from pinfold.sweep.run import sweep

    parsed = list(map(Rule.parse, rules or ()))
    if bool(parsed) != bool(against):
        raise InputError("--fail-if and --against need each other")
    if against:
        if problem := unfinished(against, old := load(against)):
            raise InputError(problem)
        parsed = [rule.among(metrics_of(old)) for rule in parsed]
        plan = _plan_against(old, experiment, options, seeds)
    else:
        plan = experiment_named(experiment, options, seeds)
    try:
        build_guests([point for _, point in plan.points])
    except InputError as error:
        console.err.print(f"This commit does not build: {error}")
        raise typer.Exit(SKIP) from None

    # Outside the checkout, which git is about to change.
    folder = log_folder(None)
    results = sweep(plan, folder, jobs or processes.cpu_count())
    show.show_sweep(plan.axes, results)
    console.err.print(f"The results: {folder}")
    if worst := max(record.verdict.exit_status for _, record in results):
        raise typer.Exit(BAD if worst == 1 else SKIP)
    if against:
        summary.show(judgement := judge(against, folder, parsed, regions or (), strict=strict))
        raise typer.Exit(BAD if judgement.failures else SKIP if judgement.exit_status else 0)


def _rerun_point(stored: "Stored", path: Path, how: debugging.How | None) -> int:
    from pinfold.sweep import rerun

    if not (old := read_record(path)):
        raise InputError(f"{path / RECORD} is damaged")
    point = stored.point(old)
    if how:
        debugging.check_debuggable(point, how)
    (guest,) = build_guests([point])
    if how:
        return debugging.debug(guest, how)
    new = run_guest(guest, log_folder(None))
    show.show_record(new)
    differences = [] if rerun.is_the_same(old, new) else [f"see {path / RECORD}"]
    rerun.conclude(differences, [old], [new])
    return new.verdict.exit_status or len(differences)


def _rerun_sweep(stored: "Stored", output: Path, jobs: int) -> int:
    from pinfold.results.compare.judgement import differences
    from pinfold.results.compare.pairs import Pairs
    from pinfold.results.table import load
    from pinfold.sweep import rerun
    from pinfold.sweep.run import sweep

    folder, records = stored.folder, stored.records()
    if Path(os.path.realpath(output)).is_relative_to(folder.path.resolve()):
        raise InputError(f"-o must be outside {folder.path}, which stays as it is")
    load(folder.path)
    if (planned := folder.manifest.points) and planned != len(records):
        console.err.print(f"Only {len(records)} of its {planned} points are there to run again")
    results = sweep(stored.experiment(records), output, jobs, fresh=True)
    console.err.print(f"The new results: {output}")
    found = differences(Pairs.of(folder.path, output))
    rerun.conclude(found, records, [record for _, record in results])
    # A point that failed then, and fails in the same way now, is a match.
    trouble = max(record.verdict.exit_status for _, record in results)
    return max(1, trouble) if found else 0


@commands.command()
def rerun(
    path: Annotated[Path, Argument(help="A sweep's folder, or one of its points/*.")],
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="DIR", help="[default: PATH-rerun]")
    ] = None,
    jobs: Jobs = None,
    kernel_tree: Annotated[
        Path | None, Option(metavar="DIR", help="Where the sweep's kernel tree is now.")
    ] = None,
    gdb: Gdb = False,
    shell: Shell = False,
) -> None:
    """Run stored results again from their own sources, and say whether they match."""
    from pinfold.sweep.folder import ResultsFolder
    from pinfold.sweep.rerun import Stored

    how, whole = debugging.chosen(gdb=gdb, shell=shell), Path(os.path.realpath(path))
    if (path / RECORD).exists():
        stored = Stored(ResultsFolder(whole.parent.parent), kernel_tree)
        raise typer.Exit(_rerun_point(stored, path, how))
    if how:
        raise InputError(f"--{how} is for one point. Name one of {path}/points/*")
    stored = Stored(ResultsFolder(path), kernel_tree)
    output = output or Path(f"{whole.name}-rerun")
    raise typer.Exit(_rerun_sweep(stored, output, jobs or processes.cpu_count()))
