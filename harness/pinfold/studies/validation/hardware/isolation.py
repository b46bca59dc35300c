# SPDX-License-Identifier: MIT
"""The costs that papers on isolation report, beside the workloads probes and pools."""

from collections.abc import Collection, Sequence

from pinfold.results.record import Record
from pinfold.spec.point import Point
from pinfold.studies.validation import probes
from pinfold.studies.validation.hardware.boards import Board

_SHREDS = 400
# One thread takes two pools in turn, and writes once to each. With one domain, each entry evicts.
_IN_TURN = f"pools --threads 1 --pools 2 --in-turn 1 --work 1 --shreds {_SHREDS} --pool-size"
# The size of each pool, and the number of domains.
_SWITCHES = {"hit": ("4K", 2), "eviction of 4K": ("4K", 1), "eviction of 2M": ("2M", 1)}


class Operations:
    """Single operations, which have the names that the workload probes prints."""

    title = "one operation (own probe)"

    def unit(self, figure: str) -> str:
        return "cycles"

    def points(self, board: Board, figures: Collection[str]) -> list[Point]:
        return [probes.point("--turns 2000 --largest 4K", {"machine": board.machine})]

    def read(
        self, board: Board, figures: Collection[str], records: Sequence[Record]
    ) -> dict[str, float]:
        cycles = probes.cycles_of(records[0])
        return {name: cycles[name] for name in figures}


class Switches:
    """A shred's entry and exit, to set beside a switch of domains in VDom."""

    title = "VDom's switch, against a shred"

    def unit(self, figure: str) -> str:
        return "cycles"

    def points(self, board: Board, figures: Collection[str]) -> list[Point]:
        return [
            board.point(f"{_IN_TURN} {size}", {"policy": "lru", "domains": domains})
            for size, domains in (_SWITCHES[name] for name in figures)
        ]

    def read(
        self, board: Board, figures: Collection[str], records: Sequence[Record]
    ) -> dict[str, float]:
        cycles = (record.regions["loop"].cycles / _SHREDS for record in records)
        return dict(zip(figures, cycles, strict=True))
