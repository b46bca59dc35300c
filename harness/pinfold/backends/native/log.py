# SPDX-License-Identifier: MIT
"""From the log of a native run, which guest-userland/native/log.h describes, to a report."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pinfold.backends.regions import PROGRAM_BEGIN, PROGRAM_END, Reading, Regions

_HEADER, _ENTRY = struct.Struct("<3Q2dq"), struct.Struct("<Q2I")


@dataclass(frozen=True)
class Log:
    wait_status: int
    # The core's clock.
    hertz: float
    # None if there were more marks than the log has room for.
    report: dict[str, Any] | None


def read_log(path: Path) -> Log:
    with path.open("rb") as file:
        used, began, ended, rate, cycles_per_tick, status = _HEADER.unpack(file.read(_HEADER.size))
        entries = file.read(min(used, path.stat().st_size))
    if len(entries) < used:
        return Log(status, rate * cycles_per_tick, None)

    def reading(ticks: int) -> Reading:
        return Reading(round((ticks - began) * cycles_per_tick), [])

    regions, offset = Regions(cores=0), 0
    regions.mark(PROGRAM_BEGIN, b"", reading(began))
    while offset < used:
        ticks, operation, length = _ENTRY.unpack_from(entries, offset)
        # The program ended while one of its threads was in a mark.
        if not operation:
            break
        offset += _ENTRY.size
        regions.mark(operation, entries[offset : offset + length], reading(ticks))
        offset += length + -length % 8
    regions.mark(PROGRAM_END, b"", reading(ended))
    return Log(status, rate * cycles_per_tick, regions.report(1, []))
