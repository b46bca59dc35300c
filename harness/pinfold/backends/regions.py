# SPDX-License-Identifier: MIT
"""From a run's marks to a report like that of the QEMU plugin, for back ends without the plugin."""

import math
import struct
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

# As in guest-kernel/uapi/pinfold/marker.h.
_BEGIN, _END, PROGRAM_BEGIN, PROGRAM_END = range(0x70660001, 0x70660005)
_METRIC, _SAMPLE = 0x70660101, 0x70660102
_MAX_NAME_BYTES, _MAX_NAMES, _MAX_NUMBERS, _VALUE_BYTES = 255, 1024, 256, 16

# Completes what each core has counted between the start of a region and its end.
Derive = Callable[[list[Counter[str]]], None]


@dataclass(frozen=True)
class Reading:
    tick: int
    cores: list[Counter[str]]


@dataclass
class _Region:
    """As models/hw/region.h: it adds up, and time in which it is open twice counts once."""

    per_core: list[Counter[str]]
    ticks: int = 0
    opened: list[Reading] = field(default_factory=list)
    ended_unopened: bool = False
    # By their names in hexadecimal.
    metrics: dict[str, float] = field(default_factory=dict)
    samples: dict[str, list[float]] = field(default_factory=dict)

    def end(self, now: Reading, derive: Derive) -> None:
        if not self.opened:
            self.ended_unopened = True
            return
        began = self.opened.pop()
        if self.opened:
            return
        self.ticks += now.tick - began.tick
        added = [after - before for after, before in zip(now.cores, began.cores, strict=True)]
        derive(added)
        for total, core in zip(self.per_core, added, strict=True):
            total.update(core)

    def report(self, period: int, names: list[str]) -> dict[str, Any]:
        return {
            "balanced": not self.opened and not self.ended_unopened,
            "cycles": self.ticks // period,
            "metrics": self.metrics,
            "samples": self.samples,
            "per_core": [
                {name: core[name] for name in names} | {"busy_cycles": core["busy_ticks"] // period}
                for core in self.per_core
            ],
        }


class Regions:
    def __init__(self, cores: int, derive: Derive = lambda added: None) -> None:
        self._cores, self._derive = cores, derive
        self._ignored = 0
        self._number_names: set[str] = set()
        self._program = self._new_region()
        self._regions: dict[bytes, _Region] = {}

    def _new_region(self) -> _Region:
        return _Region([Counter() for _ in range(self._cores)])

    def _named(self, name: bytes) -> _Region | None:
        room = name in self._regions or len(self._regions) < _MAX_NAMES
        if not room or not 0 < len(name) <= _MAX_NAME_BYTES:
            self._ignored += 1
            return None
        return self._regions.setdefault(name, self._new_region())

    def mark(self, operation: int, name: bytes, now: Reading) -> None:
        if operation == PROGRAM_BEGIN:
            self._program.opened.append(now)
        elif operation == PROGRAM_END:
            self._program.end(now, self._derive)
        elif operation == _BEGIN and (region := self._named(name)):
            region.opened.append(now)
        elif operation == _END and (region := self._named(name)):
            region.end(now, self._derive)
        elif operation in (_METRIC, _SAMPLE):
            self._add_number(name, is_sample=operation == _SAMPLE)

    def _add_number(self, text: bytes, *, is_sample: bool) -> None:
        """As qemu-patches/plugin/report.cc does."""
        name, letters = text[_VALUE_BYTES:].hex(), text[:_VALUE_BYTES].ljust(_VALUE_BYTES)
        halves = zip(letters[:8], letters[8:], strict=True)
        (value,) = struct.unpack("<d", bytes(low & 15 | (high & 15) << 4 for low, high in halves))
        if not (name and math.isfinite(value)) or len(self._number_names | {name}) > _MAX_NUMBERS:
            self._ignored += 1
            return
        self._number_names.add(name)
        for region in (self._program, *self._regions.values()):
            if region.opened and is_sample:
                region.samples.setdefault(name, []).append(value)
            elif region.opened:
                region.metrics[name] = value

    def report(self, period: int, names: list[str]) -> dict[str, Any]:
        """`period` is the ticks in a cycle, and `names` are the counters of each core."""
        return {
            "miscounted": False,
            "ignored_marks": self._ignored,
            "program": self._program.report(period, names),
            "regions": {
                name.hex(): self._regions[name].report(period, names)
                for name in sorted(self._regions)
            },
        }
