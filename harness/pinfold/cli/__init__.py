# SPDX-License-Identifier: MIT
"""The command line. Each command imports what it needs, so that the others start quickly."""

import errno
import signal
import sys
import traceback
from contextlib import suppress
from tempfile import NamedTemporaryFile

import typer

from pinfold.cli import comparing, explain, figures, kernel, lab, points, sweeps, testbed
from pinfold.support import console
from pinfold.support.errors import InputError, PinfoldError, SetupError

app = typer.Typer(
    help="A simulation testbed for in-process memory isolation.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (points, explain, sweeps, figures, comparing, lab, kernel, testbed):
    app.add_typer(group.commands)


def _report_bug(error: Exception) -> None:
    summary = console.printable(f"{type(error).__name__}: {error}"[:200])
    console.err.print(f"error: this is a bug in pinfold: {summary}")
    with suppress(OSError), NamedTemporaryFile("w", prefix="pinfold-bug-", delete=False) as file:
        traceback.print_exception(error, file=file)
        console.err.print(f"Please report it, with the details in {file.name}")


def exit_status() -> str | int | None:
    try:
        app(prog_name="pinfold")
    except SystemExit as end:
        return end.code
    except PinfoldError as error:
        console.err.print(f"error: {error}")
        return error.exit_status
    except OSError as error:
        named = error.filename and not error.filename2
        console.err.print(f"error: {f'{error.filename}: {error.strerror}' if named else error}")
        out_of_room = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.ENOMEM)
        return SetupError.exit_status if out_of_room else InputError.exit_status
    except Exception as error:
        # Python would exit with 1, which says that a guest or a gate failed.
        _report_bug(error)
        return SetupError.exit_status
    return 0


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    status = exit_status()
    # To git, these would say that the commit is bad.
    if sys.argv[1:2] == ["bisect"] and status in (InputError.exit_status, SetupError.exit_status):
        status = comparing.ABORT
    sys.exit(status)
