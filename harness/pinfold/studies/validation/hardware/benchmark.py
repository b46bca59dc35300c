# SPDX-License-Identifier: MIT
"""How a benchmark is run on a board's model, and how its figures are read from the output."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from pinfold.results.record import Record
from pinfold.spec.architecture import Architecture
from pinfold.spec.point import Point
from pinfold.studies.validation.hardware.boards import Board
from pinfold.studies.validation.hardware.programs import own_program
from pinfold.support.errors import SetupError

NUMBER = r"(\d+(?:\.\d+)?)"
_TIMEOUT_SECONDS = 3600


class Benchmark(Protocol):
    @property
    def title(self) -> str: ...

    def unit(self, figure: str) -> str: ...

    def points(self, board: Board, figures: Collection[str]) -> list[Point]:
        """Return the runs that give these figures."""

    def read(
        self, board: Board, figures: Collection[str], records: Sequence[Record]
    ) -> dict[str, float]:
        """Return the figures, from the records of those runs."""


@dataclass(frozen=True)
class Measure:
    """The command that gives one figure. Several figures may share a command."""

    command: str
    unit: str
    # Its one group is the number. By default the number is all that the command prints.
    pattern: str = f"^{NUMBER}$"
    # Turns the number and the board's clock in MHz into the figure.
    convert: Callable[[float, int], float] = lambda number, _: number
    on_all_cores: bool = False
    # Some commands run for a fixed time, which is far more cycles than a model needs. They get a
    # clock that is this many times slower. Every cost is in cycles, so only the ticks come sooner.
    slowdown: int = 1

    def slowed(self, times: int) -> "Measure":
        """Return the same with a slower clock, which its time or rate is corrected for."""
        factor = times if self.unit.endswith("/s") else 1 / times
        return replace(self, slowdown=times, convert=lambda number, _: number * factor)


@dataclass(frozen=True)
class Commands:
    """A benchmark that is a list of commands. Those that need the same machine share a run."""

    title: str
    measures: Mapping[str, Measure]
    # Returns what the commands need, by path in the guest.
    files: Callable[[Architecture], Mapping[str, Path]]

    def unit(self, figure: str) -> str:
        return self.measures[figure].unit

    def _runs(self, board: Board, figures: Collection[str]) -> dict[tuple[int, int], list[str]]:
        """Return the distinct commands, by their number of cores and their slowdown."""
        runs: dict[tuple[int, int], list[str]] = {}
        for measure in (self.measures[name] for name in figures):
            cores = board.cores if measure.on_all_cores else 1
            commands = runs.setdefault((cores, measure.slowdown), [])
            if measure.command not in commands:
                commands.append(measure.command)
        return runs

    def points(self, board: Board, figures: Collection[str]) -> list[Point]:
        architecture = board.profile.architecture
        options = {
            "workload": str(own_program("launcher", architecture)),
            "files": [(place, str(path)) for place, path in self.files(architecture).items()],
            "policy": "none",
            "timeout": _TIMEOUT_SECONDS,
        }
        points = []
        for (cores, slowdown), commands in self._runs(board, figures).items():
            point = board.point(f"launcher {' ; '.join(commands)} ;", options | {"cores": cores})
            points.append(point.with_constant("core.clock_mhz", board.clock_mhz // slowdown))
        return points

    def read(
        self, board: Board, figures: Collection[str], records: Sequence[Record]
    ) -> dict[str, float]:
        printed: dict[str, str] = {}
        for commands, record in zip(self._runs(board, figures).values(), records, strict=True):
            printed |= zip(commands, record.stdout.split("\f")[:-1], strict=True)

        def figure(measure: Measure) -> float:
            text = printed[measure.command]
            if not (found := re.search(measure.pattern, text, re.MULTILINE)):
                raise SetupError(f"{measure.command} printed no figure on {board.name}:\n{text}")
            return measure.convert(float(found[1]), board.clock_mhz)

        return {name: figure(self.measures[name]) for name in figures}
