# SPDX-License-Identifier: MIT
"""Command lines that a user can paste."""

import os
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import typer


def _quoted(word: str) -> str:
    """On one line, and with nothing that could steer a terminal."""
    if word.isprintable():
        return shlex.quote(word)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(word)) + "'"


def _pinfold() -> list[str]:
    """As it was started, since it need not be on the path."""
    if Path(sys.argv[0]).name == "__main__.py":
        return [sys.executable, "-m", "pinfold"]
    return ["pinfold" if shutil.which("pinfold") == sys.argv[0] else sys.argv[0]]


def command_line(
    context: typer.Context, options: Mapping[str, object], rest: Sequence[str] = ()
) -> str:
    """The command that is running, with these options, by their parameters' names."""
    flags = {parameter.name: parameter.opts[0] for parameter in context.command.params}
    words = [*_pinfold(), str(context.info_name)]
    for name, given in options.items():
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is not None:
                words += [flags[name]] if value is True else [flags[name], str(value)]
    return " ".join(map(_quoted, [*words, *rest]))
