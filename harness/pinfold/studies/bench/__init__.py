# SPDX-License-Identifier: MIT
"""Measures the testbed's own speed and memory against its targets."""

import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

from pinfold.studies.bench import checker, commands, replayer, results, simulator
from pinfold.studies.bench.figure import Figure
from pinfold.support.errors import InputError, unknown

__all__ = ["Figure", "figures"]


def figures(
    repeats: int, *, cold: bool, machine: str, only: Collection[str] = ()
) -> Iterator[Figure]:
    """Each as soon as it is known."""
    with tempfile.TemporaryDirectory(prefix="pinfold-") as folder:
        parts = {
            "simulator": simulator.figures(machine, repeats),
            "checker": checker.figures(machine, repeats),
            "commands": commands.turnaround(machine, repeats, Path(folder)),
            "answers": commands.answers(machine, Path(folder)),
            "replay": replayer.figures(machine, repeats, Path(folder)),
            "results": results.figures(repeats, Path(folder)),
        }
        if strange := [name for name in only if name.lower() not in parts]:
            raise InputError(unknown("part", strange[0], parts))
        for name in dict.fromkeys(only or parts):
            yield from parts[name.lower()]
        if cold:
            yield from commands.cold(Path(folder))
