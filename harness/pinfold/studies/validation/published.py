# SPDX-License-Identifier: MIT
"""The models against the published figures in models/boards.

docs/results/hardware.md has the method.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from pinfold.build.debian import NotOnOfferError
from pinfold.results.record import Record
from pinfold.spec.architecture import X86
from pinfold.spec.point import Point
from pinfold.studies.validation import runs
from pinfold.studies.validation.comparison import Comparison, Finding, Role, Table, Validation
from pinfold.studies.validation.hardware import isolation, own_probes, packaged
from pinfold.studies.validation.hardware.benchmark import Benchmark
from pinfold.studies.validation.hardware.boards import Board, all_boards
from pinfold.support import sources
from pinfold.support.errors import InputError

MEAN_TARGET = 0.15
# By the name of their table in a board's file.
BENCHMARKS: dict[str, Benchmark] = {
    "lmbench-kernel": packaged.LMBENCH_KERNEL,
    "lmbench-processor": packaged.LMBENCH_PROCESSOR,
    "lmbench-latency": packaged.LMBENCH_LATENCY,
    "7-zip": packaged.SEVEN_ZIP,
    "openssl-1": packaged.OPENSSL_1,
    "openssl-3": packaged.OPENSSL_3,
    "tinymembench": own_probes.TINYMEMBENCH,
    "ramlat": own_probes.RAMLAT,
    "stream": own_probes.STREAM,
    "dhrystone": own_probes.DHRYSTONE,
    "unixbench": own_probes.UNIXBENCH,
    "broadcasts": own_probes.BROADCASTS,
    "insn-bench": own_probes.INSN_BENCH,
    "aida64": own_probes.AIDA64,
    "core-to-core": own_probes.CORE_TO_CORE,
    "operations": isolation.Operations(),
    "switches": isolation.Switches(),
}


class CurveTable(Table):
    """A table in which a curve counts once, with the mean error of its points.

    The points of a curve are one board's rows whose names differ only after " at ".
    """

    @property
    def errors(self) -> list[float]:
        curves = defaultdict(list)
        for row in self.rows:
            if row.role is Role.TEST:
                curves[row.machine, row.what.partition(" at ")[0]].append(abs(row.error))
        return [fmean(errors) for errors in curves.values()]


@dataclass(frozen=True)
class Series:
    """The figures that one benchmark gave on one board."""

    board: Board
    name: str

    def points(self) -> list[Point]:
        return BENCHMARKS[self.name].points(self.board, self.board.figures[self.name])

    def compare(self, records: Sequence[Record]) -> list[Comparison]:
        benchmark, figures = BENCHMARKS[self.name], self.board.figures[self.name]
        model = benchmark.read(self.board, figures, records)
        return [
            Comparison(
                self.board.name,
                f"{benchmark.title}: {name}",
                benchmark.unit(name),
                figure.value,
                model[name],
                figure.role,
            )
            for name, figure in figures.items()
        ]


def _table(machine: str, rows: list[Comparison]) -> Table:
    is_arm = runs.point("empty", {"machine": machine}).profile.architecture is not X86
    title = f"Published figures for {machine}"
    return CurveTable(machine, title, rows, MEAN_TARGET if is_arm else None)


def measure(wanted: Iterable[Series]) -> Validation:
    """Run each series. One whose benchmark cannot be had counts as a missed target."""
    planned, missing = [], []
    for series in wanted:
        try:
            planned.append((series, series.points()))
        except NotOnOfferError as error:
            text = f"Not measured on the {series.board.name}, since {error}"
            missing.append(Finding(text, met=False))

    every_point = [point for _, points in planned for point in points]
    records = iter(runs.run_all(every_point, "Running the boards' benchmarks"))
    rows: dict[str, list[Comparison]] = defaultdict(list)
    provenance: dict[str, Any] = {}
    for series, points in planned:
        found, board = [next(records) for _ in points], series.board
        rows[board.machine] += series.compare(found)
        provenance[board.name] = runs.shared_provenance(found[0]) | {
            "profile": board.profile.values(),
            "source": board.source,
            "conditions": board.conditions,
        }
    tables = [_table(machine, rows[machine]) for machine in sorted(rows)]
    return Validation("hardware", tables, provenance, missing)


def measured_machines() -> list[str]:
    return sorted({board.machine for board in all_boards()})


def validate(only: Collection[str] = ()) -> Validation:
    """Compare the profiles that `only` names, or else all."""
    boards = [board for board in all_boards() if not only or board.machine in only]
    if not boards:
        raise InputError(f"there are published figures only for {', '.join(measured_machines())}")
    validation = measure(Series(board, name) for board in boards for name in board.figures)
    tested = {table.name for table in validation.tables if table.errors}
    validation.more.extend(
        Finding(f"{machine} has never been tested against hardware")
        for machine in only or sources.machines()
        if machine not in tested
    )
    return validation
