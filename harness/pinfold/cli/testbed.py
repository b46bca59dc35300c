# SPDX-License-Identifier: MIT
"""Commands about the testbed itself: its accuracy, its speed and its host."""

from collections.abc import Iterable
from itertools import chain, product
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from pinfold.cli import show
from pinfold.results import file_kinds, outputs
from pinfold.spec.architecture import ARM
from pinfold.support import console
from pinfold.support.errors import InputError, SetupError

commands = typer.Typer()


ResultsFolder = Annotated[
    Path | None, Option("--results", metavar="DIR", help="Also write the tables here, as CSV.")
]


def _check_results(folder: Path | None, names: Iterable[str]) -> None:
    """`names` are those of the validations that may be written."""
    if folder:
        outputs.check_folder(folder)
        for name, (suffix, kind) in product(names, file_kinds.VALIDATIONS.items()):
            outputs.check_file(folder / (name + suffix), kind)


@commands.command()
def validate(
    against: Annotated[
        str | None,
        Option(metavar="NAME", help="host, native, hardware or gem5.  [default: all possible]"),
    ] = None,
    machine: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="[default: the host, calibrated; all that have figures; cortex-a7 on gem5]",
        ),
    ] = None,
    fresh: Annotated[
        bool, Option("--fresh", help="On the host, add the rows that no tuning has seen.")
    ] = False,
    results: ResultsFolder = None,
) -> None:
    """Set the models beside this host, published measurements and gem5, with the error of each."""
    from pinfold.studies.validation.commands import validate as run_validation

    names = {
        "hardware": ["hardware"],
        "host": [f"host-{Path(machine).stem}"] if machine else ["host", "host-calibrated"],
        "native": [f"native-{Path(machine).stem}"] if machine else ["host", "native-calibrated"],
        "gem5": [f"gem5-{Path(machine or ARM.reference_machine).stem}"],
    }
    _check_results(results, names.get(against or "") or chain(*names.values()))
    raise typer.Exit(0 if run_validation(against, machine, results, fresh=fresh) else 1)


@commands.command()
def calibrate(
    output: Annotated[
        Path, Option("-o", "--output", metavar="FILE", help="The profile to write.")
    ] = Path("calibrated.toml"),
    like: Annotated[
        str | None, Option(metavar="MACHINE", help="The profile to start from.  [default: nearest]")
    ] = None,
    binary: Annotated[
        Path | None, Option(metavar="FILE", help="Only write the probes, to run on a board.")
    ] = None,
    printed: Annotated[
        Path | None, Option("--from", metavar="FILE", help="What they printed there.")
    ] = None,
    results: ResultsFolder = None,
) -> None:
    """Measure a real machine, and write its profile."""
    from pinfold.studies.validation import commands as validation

    if binary and printed:
        raise InputError(
            "--binary comes before the run on the board, and --from after it. Give one"
        )
    outputs.check_file(binary or output, file_kinds.NEW)
    if binary:
        validation.write_probes(binary, like)
    else:
        _check_results(results, ["host"])
        validation.calibrate(output, like, printed, results)


@commands.command()
def calibrate_replay(
    output: Annotated[
        Path, Option("-o", "--output", metavar="FILE", help="The constants to write.")
    ] = Path("paths.toml"),
    results: ResultsFolder = None,
) -> None:
    """Measure the constants of replay's estimate, and its error on other programs."""
    from pinfold.studies.validation import commands as validation

    outputs.check_file(output, file_kinds.REPLAY_COSTS)
    _check_results(results, ["replay"])
    validation.calibrate_replay(output, results)


@commands.command()
def bench(
    repeats: Annotated[int, Option(min=1, help="Runs of each kind; the fastest counts.")] = 6,
    cold: Annotated[bool, Option("--cold", help="Also time a build from nothing.")] = False,
    machine: Annotated[str, Option(metavar="NAME", help="The machine to measure.")] = "cortex-a7",
    only: Annotated[
        list[str] | None,
        Option(metavar="PART", help="simulator, checker, commands, answers, replay or results."),
    ] = None,
) -> None:
    """Measure pinfold's own speed and memory, beside stock QEMU."""
    from pinfold.studies.bench import Figure
    from pinfold.studies.bench import figures as measure

    # An error or an interruption must not lose a quarter of an hour's measurements.
    figures: list[Figure] = []
    try:
        figures += measure(repeats, cold=cold, machine=machine, only=only or ())
    finally:
        if figures:
            rows = [each.row() for each in figures]
            console.print_table(["figure", "value", "", "target", ""], rows)
    raise typer.Exit(0 if all(each.met for each in figures) else 1)


@commands.command(add_help_option=False, context_settings={"ignore_unknown_options": True})
def cc(arguments: Annotated[list[str] | None, Argument(metavar="CLANG-ARGS")] = None) -> None:
    """Compile with the S-compiler: for ARM, unless --machine or --target says otherwise."""
    from pinfold.cc import compile_with

    raise typer.Exit(compile_with(arguments or []))


@commands.command("list")
def list_names(kind: Annotated[str | None, Argument(help="Such as 'policies'.")] = None) -> None:
    """List the built-in machines, policies, workloads and experiments."""
    show.show_names(kind)


@commands.command()
def doctor(
    packages: Annotated[
        bool, Option("--packages", help="Only name the missing Debian packages, for apt-get.")
    ] = False,
) -> None:
    """Say what this host lacks, and how to get it."""
    from pinfold.cli.doctor import doctor as examine
    from pinfold.cli.doctor import missing_packages

    if packages:
        print(*(name for name, need in missing_packages().items() if need == "run"))
        return
    raise typer.Exit(0 if examine() else SetupError.exit_status)
