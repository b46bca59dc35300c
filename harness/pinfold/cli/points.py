# SPDX-License-Identifier: MIT
"""Commands that take point options."""

import json
import shutil
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from pinfold.backends.dispatch import check_traceable, run_guest
from pinfold.backends.qemu.run import StockQemu
from pinfold.boot.building import build_guests
from pinfold.boot.simulator import why_unsupported
from pinfold.cli import debugging, show
from pinfold.cli.command_line import command_line
from pinfold.cli.options import log_folder, takes_point_options
from pinfold.cli.run_outputs import check_run, check_tests
from pinfold.guest import toolchain
from pinfold.mechanisms.table import MECHANISMS, userland_of
from pinfold.results import file_kinds, outputs
from pinfold.results.record import Verdict
from pinfold.spec.backend import Feature
from pinfold.spec.point import Point
from pinfold.studies.conformance import plan
from pinfold.studies.conformance.results import Result, exit_status, label
from pinfold.support import console, sources
from pinfold.support.errors import InputError, SetupError

commands = typer.Typer()

Program = Annotated[str, Argument(help="A workload, source file, project or executable.")]
Arguments = Annotated[list[str] | None, Argument(help="The program's arguments, after --.")]
Gdb = Annotated[bool, Option("--gdb", help="Wait at reset, under gdb.")]
Shell = Annotated[bool, Option("--shell", help="Start a shell in the guest instead.")]


@commands.command()
@takes_point_options
def run(
    context: typer.Context,
    program: Program,
    args: Arguments = None,
    *,
    as_json: Annotated[bool, Option("--json", help="Print the record as JSON.")] = False,
    logs: Annotated[Path | None, Option(metavar="DIR", help="Keep the raw logs here.")] = None,
    causes: Annotated[bool, Option("--causes", help="Also show the cycles by cause.")] = False,
    trace: Annotated[Path | None, Option(metavar="FILE", help="Record one for replay.")] = None,
    log_accesses: Annotated[
        Path | None, Option(metavar="FILE", help="Write the variants' profile of accesses.")
    ] = None,
    gdb: Gdb = False,
    shell: Shell = False,
    options: dict[str, object],
) -> None:
    """Run one program in a guest."""
    point = Point.parse({**options, "workload": program, "args": args or []})
    if how := debugging.chosen(gdb=gdb, shell=shell):
        if as_json or (shell and trace):
            raise InputError(f"--{how} and --{'json' if as_json else 'trace'} cannot be combined")
        debugging.check_debuggable(point, how)
    if trace:
        check_traceable(point)
    if log_accesses and not point.monitored:
        raise InputError("--log-accesses: only the monitor logs them. Add --variants 2")
    check_run(point, logs, trace, log_accesses)
    (guest,) = build_guests([point])
    if how:
        raise typer.Exit(debugging.debug(guest, how, logs=logs and log_folder(logs), trace=trace))
    folder = log_folder(logs)
    record = run_guest(guest, folder, trace)
    if log_accesses and record.accesses:
        outputs.write_text(log_accesses, file_kinds.ACCESSES, record.accesses.text())
    if record.verdict in (Verdict.PASS, Verdict.UNSUPPORTED) and not (logs or record.kept):
        shutil.rmtree(folder)
        record.logs = None

    if as_json:
        print(json.dumps(record.model_dump()))
    else:
        show.show_record(record, causes=causes)
    if record.verdict.exit_status == 1 and not debugging.why_not(point):
        rest = [program, "--", *args] if args else [program]
        line = command_line(context, {**options, "trace": trace, "gdb": True}, rest)
        console.err.out(f"debug: {line}")
    raise typer.Exit(record.verdict.exit_status)


@commands.command("test")
@takes_point_options
def check(
    context: typer.Context,
    *,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write JUnit XML.")] = None,
    case: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this one of the usual tests.")
    ] = None,
    selftest: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Any of the kernel's selftests, such as mm:cow or timers."),
    ] = None,
    kunit: Annotated[
        list[str] | None, Option(metavar="NAME", help="A KUnit suite, or a pattern with *.")
    ] = None,
    whole_matrix: Annotated[
        bool, Option("--all", help="Sweep the machine, policy, cores and domains, unless given.")
    ] = False,
    logs: Annotated[Path | None, Option(metavar="DIR", help="Keep the raw logs here.")] = None,
    gdb: Gdb = False,
    shell: Shell = False,
    options: dict[str, object],
) -> None:
    """Run the conformance cases, or the kernel's own tests, on a debug kernel."""
    from pinfold.studies.conformance.junit import write_junit

    points = plan.points(options, whole_matrix=whole_matrix)
    selection = plan.Selection.parse(case or (), selftest or (), kunit or ())
    if how := debugging.chosen(gdb=gdb, shell=shell):
        if junit:
            raise InputError(f"--{how} and --junit cannot be combined")
        debugging.check_debuggable(points[0], how)
        check_run(points[0], logs, None, None)
        guest = plan.single_guest(points, selection)
        raise typer.Exit(debugging.debug(guest, how, logs=logs and log_folder(logs)))
    check_tests(points, logs, junit)
    folder = log_folder(logs)
    results = plan.run_tests(points, selection, folder)

    def again(result: Result) -> str:
        point = next(each for each in points if label(each) == result.point)
        swept = point.model_dump(include={"machine", "policy", "cores", "domains"})
        given = {**(swept if whole_matrix else {}), **options, **dict([result.selection])}
        return command_line(context, given)

    show.show_tests(results, again)
    if junit:
        write_junit(results, junit)
    status = exit_status(results)
    if status == 0 and not logs:
        shutil.rmtree(folder)
    raise typer.Exit(status)


@commands.command()
@takes_point_options
def build(*, options: dict[str, object]) -> None:
    """Build the simulator, the kernel and the workloads ahead of time."""
    points = [Point.parse({**options, "workload": name}) for name in sources.workloads()]
    # Most workloads have threads, and cannot run under the monitor.
    points = [each for each in points if not each.monitored or each.workload == "empty"]
    if reason := why_unsupported(points[0]):
        raise SetupError(reason)
    guest = build_guests(points)[0]
    made: dict[str, object] = {}
    if isinstance(simulator := guest.simulator, StockQemu):
        made = {
            "qemu": simulator.qemu.binary(guest.kernel.architecture),
            "plugin": simulator.plugin,
        }
    if not guest.point.offers(Feature.ON_HOST):
        made["kernel"] = guest.kernel.folder / "image"
    for mechanism in MECHANISMS:
        made |= mechanism.products(guest.point, guest.files)
    made |= toolchain.for_own_build(userland_of(guest.point))
    print(*(f"{name}: {path}" for name, path in made.items() if path), sep="\n")
