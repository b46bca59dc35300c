# SPDX-License-Identifier: MIT
"""The command that shows where the cycles go."""

import json
import shutil
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from pinfold.boot.building import build_guests
from pinfold.cli import show
from pinfold.cli.options import log_folder, takes_point_options
from pinfold.cli.points import Arguments, Program
from pinfold.results import file_kinds, outputs
from pinfold.results.manifest import REPORT
from pinfold.results.record import PROGRAM_REGION
from pinfold.spec.backend import Feature, offering
from pinfold.spec.options.machine import parse_constants
from pinfold.spec.point import OPTIONS, Point
from pinfold.support import console, processes
from pinfold.support.errors import InputError, SetupError, unknown

commands = typer.Typer()


def _baseline(options: dict[str, object], changes: list[str]) -> Point:
    """Each change is an option, a constant of the profile, or another program."""
    options, constants = (
        dict(options),
        dict[str, object](parse_constants(options.get("constants", ()))),
    )
    names = [*OPTIONS, "workload"]
    for change in changes:
        typed, equals, value = change.partition("=")
        if not equals:
            raise InputError(
                f"baseline: {change!r} must have the form OPTION=VALUE, as in policy=none"
            )
        if "." in (name := typed.strip().lstrip("-").lower().replace("-", "_")):
            constants[name] = value
        elif name in names:
            options[name] = value
        else:
            raise InputError(f"baseline: {unknown('option', typed, names)}")
    return Point.parse(options | {"constants": list(constants.items())})


def _check_explainable(point: Point) -> None:
    if not point.offers(Feature.MODELS):
        able = " or ".join(offering(Feature.MODELS))
        raise InputError(f"only the back end {able} counts by function, and not {point.backend}")
    if point.checker == "hunt":
        raise InputError("a hunt gives no counts to explain. Use --checker on")


@commands.command()
@takes_point_options
def explain(
    program: Program,
    args: Arguments = None,
    *,
    region: Annotated[str, Option(metavar="NAME", help="The part to explain.")] = PROGRAM_REGION,
    baseline: Annotated[
        list[str] | None,
        Option(metavar="OPTION=VALUE", help="Subtract a run with this change. Repeatable."),
    ] = None,
    top: Annotated[int, Option(min=1, metavar="N", help="How many functions to list.")] = 25,
    as_json: Annotated[bool, Option("--json", help="Print all functions as JSON.")] = False,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="DIR", help="Write stacks and flame graphs.")
    ] = None,
    options: dict[str, object],
) -> None:
    """Show the cycles and counters of each function, or what they add to a baseline."""
    from pinfold.explain import explanation, files, summary

    options = {**options, "workload": program, "args": args or []}
    points = [Point.parse(options)]
    points += [_baseline(options, baseline)] if baseline else []
    for point in points:
        _check_explainable(point)
    if output:
        files.check_folder(output)
        outputs.check_file(output / REPORT, file_kinds.REPORT)
    guests = build_guests(points)
    if reason := next(filter(None, (guest.why_unsupported() for guest in guests)), None):
        raise SetupError(reason)

    logs = log_folder(None)
    folders = [logs / name for name in ("run", "baseline")]
    with processes.workers(processes.cpu_count()) as pool:
        runs = list(pool.map(explanation.explain, guests, [region] * 2, folders))
    for record, explained in runs:
        if not explained:
            print(json.dumps(record.model_dump())) if as_json else show.show_record(record)
            raise typer.Exit(record.verdict.exit_status)
        for warning in record.warnings:
            console.err.print(console.printable(f"warning: {warning}"))
    shutil.rmtree(logs)

    found, before = runs[0][1], runs[1][1] if baseline else None
    assert found
    if as_json:
        print(json.dumps(summary.as_json(found.less(before) if before else found)))
    else:
        summary.show(found, top, before)
    if output:
        from pinfold import report

        files.write(output, f"{Path(program).name}, region {region}", found, before)
        report.write(output, output / REPORT)
        console.err.print(f"The stacks and the flame graphs: {output}")
