# SPDX-License-Identifier: MIT
"""From gem5's output, line by line, to a report like that of the QEMU plugin."""

import json
import math
import re
import struct
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Any

# As in guest-kernel/uapi/pinfold/marker.h.
_BEGIN, _END, _PROGRAM_BEGIN, _PROGRAM_END = range(0x70660001, 0x70660005)
_KERNEL_MARKS = dict(enumerate(("retags", "view_switches", "view_faults"), start=0x70660005))
_METRIC, _SAMPLE = 0x70660101, 0x70660102
_MAX_NAME_BYTES, _MAX_NAMES, _MAX_NUMBERS, _VALUE_BYTES = 255, 1024, 256, 16

_TRACED = ["rights_writes", "domain_faults", "exceptions", *_KERNEL_MARKS.values()]
_TRACE = re.compile(r" *\d+: ")
_WRITE = re.compile(r" *\d+: system\.fast(\d*)\.isa: Writing MiscReg (\w+) \(.*\) : (\w+)$")
_NAME_START = re.compile(r" *\d+: global: Loaded symbol: ")
_NAME_END = re.compile(r"(?s)(.*) @ (0x[0-9a-f]+|0)\n")
_ABORT = re.compile(r"Abort Fault source=\w+ fsr=(\w+)")
# The status field of a short-descriptor FSR, and its values for a section's and a page's domain.
_FAULT_STATUS, _DOMAIN_FAULTS = 0x40F, (0b1001, 0b1011)
_OURS = "pinfold: "
# The processor's mode, in the lowest bits of a saved status register.
_MODE, _UNDEFINED_MODE = 0x1F, 0x1B
_STUB_FETCH = re.compile(r"Invoking Fault:Prefetch Abort .* PC:0xffff1")


@dataclass(frozen=True)
class _Reading:
    tick: int
    cores: list[Counter[str]]


@dataclass
class _Region:
    """As models/hw/region.h: it adds up, and time in which it is open twice counts once."""

    per_core: list[Counter[str]]
    ticks: int = 0
    opened: list[_Reading] = field(default_factory=list)
    ended_unopened: bool = False
    # By their names in hexadecimal.
    metrics: dict[str, float] = field(default_factory=dict)
    samples: dict[str, list[float]] = field(default_factory=dict)

    def end(self, now: _Reading) -> None:
        if not self.opened:
            self.ended_unopened = True
            return
        began = self.opened.pop()
        if self.opened:
            return
        self.ticks += now.tick - began.tick
        added = [after - before for after, before in zip(now.cores, began.cores, strict=True)]
        # gem5 counts an invalidation at each TLB that it reaches, and does not say who issued it.
        # What reached every core was broadcast, and goes to the first core's account.
        broadcast = min(core["flushes"] for core in added)
        for index, (total, core) in enumerate(zip(self.per_core, added, strict=True)):
            core["tlb_invalidations"] = core["flushes"] - (broadcast if index else 0)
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


class Observer:
    def __init__(self, cores: int) -> None:
        # What is no trace, for the log.
        self.said: list[str] = []
        # Why the simulation stopped, in gem5's words. None if the script did not get to say.
        self.ended: str | None = None
        # None until the program has ended.
        self.report: dict[str, Any] | None = None
        # gem5 has met its bug with `vldr s15`, which docs/guide/gem5.md describes.
        self.is_derailed = False

        self._traced = [Counter[str]() for _ in range(cores)]
        # An exception's trace names no core, but follows that core's writes to its registers.
        self._writer = self._traced[0]
        self._aborted_mode = 0
        self._name: str | None = None
        self._marks: deque[tuple[int, bytes]] = deque()
        self._ignored = 0
        self._number_names: set[str] = set()
        self._program = self._new_region()
        self._regions: dict[bytes, _Region] = {}

    def feed(self, line: str) -> None:
        if self._name is not None:
            self._read_name(self._name + line)
        elif write := _WRITE.match(line):
            self._writer = self._traced[int(write[1] or 0)]
            if write[2] == "dacr_ns":
                self._writer["rights_writes"] += 1
            elif write[2] == "spsr_abt":
                self._aborted_mode = int(write[3], 16) & _MODE
            elif write[2] == "par_ns" and int(write[3], 16) in _KERNEL_MARKS:
                self._writer[_KERNEL_MARKS[int(write[3], 16)]] += 1
        elif start := _NAME_START.match(line):
            self._read_name(line[start.end() :])
        elif _TRACE.match(line):
            self._writer["exceptions"] += "Invoking Fault:" in line
            if self._aborted_mode == _UNDEFINED_MODE and _STUB_FETCH.search(line):
                self.is_derailed = True
            if abort := _ABORT.search(line):
                self._writer["domain_faults"] += int(abort[1], 16) & _FAULT_STATUS in _DOMAIN_FAULTS
        elif line.startswith(_OURS):
            message = json.loads(line.removeprefix(_OURS))
            if "ended" in message:
                self.ended = message["ended"]
                self.said.append(line)
            elif self._marks:
                self._mark(*self._marks.popleft(), message)
        elif line.strip():
            self.said.append(line)

    def _read_name(self, text: str) -> None:
        """A name may have several lines."""
        whole = _NAME_END.fullmatch(text)
        self._name = None if whole else text
        if whole:
            self._marks.append((int(whole[2], 16), whole[1].encode()))

    def _new_region(self) -> _Region:
        return _Region([Counter() for _ in self._traced])

    def _named(self, name: bytes) -> _Region | None:
        room = name in self._regions or len(self._regions) < _MAX_NAMES
        if not room or not 0 < len(name) <= _MAX_NAME_BYTES:
            self._ignored += 1
            return None
        return self._regions.setdefault(name, self._new_region())

    def _mark(self, operation: int, name: bytes, message: dict[str, Any]) -> None:
        pairs = zip(message["cores"], self._traced, strict=True)
        now = _Reading(message["tick"], [Counter({**read, **traced}) for read, traced in pairs])
        if operation == _PROGRAM_BEGIN:
            self._program.opened.append(now)
        elif operation == _PROGRAM_END:
            self._program.end(now)
            self._finish(message["period"], list(message["cores"][0]))
        elif operation == _BEGIN and (region := self._named(name)):
            region.opened.append(now)
        elif operation == _END and (region := self._named(name)):
            region.end(now)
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

    def _finish(self, period: int, meters: list[str]) -> None:
        read = [name for name in meters if name not in ("flushes", "busy_ticks")]
        names = [*read, *_TRACED, "tlb_invalidations"]
        self.report = {
            "miscounted": False,
            "ignored_marks": self._ignored,
            "program": self._program.report(period, names),
            "regions": {
                name.hex(): self._regions[name].report(period, names)
                for name in sorted(self._regions)
            },
        }
