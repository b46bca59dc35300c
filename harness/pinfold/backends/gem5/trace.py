# SPDX-License-Identifier: MIT
"""From gem5's output, line by line, to a report like that of the QEMU plugin."""

import json
import re
from collections import Counter, deque
from typing import Any

from pinfold.backends.regions import PROGRAM_END, Reading, Regions

# As in guest-kernel/uapi/pinfold/marker.h.
_KERNEL_MARKS = dict(enumerate(("retags", "view_switches", "view_faults"), start=0x70660005))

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


def _count_invalidations(added: list[Counter[str]]) -> None:
    """gem5 counts an invalidation at each TLB that it reaches, and does not say who issued it.

    What reached every core was broadcast, and goes to the first core's account.
    """
    broadcast = min(core["flushes"] for core in added)
    for index, core in enumerate(added):
        core["tlb_invalidations"] = core["flushes"] - (broadcast if index else 0)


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
        self._regions = Regions(cores, _count_invalidations)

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

    def _mark(self, operation: int, name: bytes, message: dict[str, Any]) -> None:
        pairs = zip(message["cores"], self._traced, strict=True)
        cores = [Counter({**read, **traced}) for read, traced in pairs]
        self._regions.mark(operation, name, Reading(message["tick"], cores))
        if operation == PROGRAM_END:
            read = [each for each in message["cores"][0] if each not in ("flushes", "busy_ticks")]
            names = [*read, *_TRACED, "tlb_invalidations"]
            self.report = self._regions.report(message["period"], names)
