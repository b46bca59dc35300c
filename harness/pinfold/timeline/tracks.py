# SPDX-License-Identifier: MIT
"""Turns rows into slices: what each core ran, and which pool held each domain.

A slice is written when it ends, so only those that are under way are in memory.
"""

import itertools
from dataclasses import dataclass, field

from pinfold.support.errors import InputError
from pinfold.timeline.chrome import Track, Writer
from pinfold.timeline.rows import Row

MAX_PROCESSES = 1024
# The group of tracks that comes first. Each process's domains are another.
_CORES = 0


@dataclass
class _Stay:
    """A pool's time on a core or in a domain."""

    start: int
    pool: int
    row: Row
    # For a shred, a number that its stays on all cores share.
    shred: int = 0


@dataclass
class _Core:
    track: Track
    time: int = 0
    running: _Stay | None = None
    open: _Stay | None = None


@dataclass
class _Domain:
    track: Track
    free_since: int = 0
    owner: _Stay | None = None


@dataclass
class _Process:
    group: int
    domains: dict[int, _Domain] = field(default_factory=dict)
    # By pool, the domain that it holds.
    held: dict[int, _Domain] = field(default_factory=dict)
    # By thread, the number of its shred and the core that it lost.
    suspended: dict[int, tuple[int, int | None]] = field(default_factory=dict)


def _needs(row: Row, column: str) -> int:
    value: int | None = getattr(row, column)
    if value is None:
        raise InputError(f"has no {column}")
    return value


def _pool_name(pool: int, row: Row) -> str:
    return f"pool {pool} of process {row.process}" if row.process else f"pool {pool}"


class Tracks:
    """Raises InputError for a row that cannot follow those before it."""

    def __init__(self, writer: Writer) -> None:
        self.shreds = 0
        self._writer = writer
        self._cores: dict[int, _Core] = {}
        self._processes: dict[int, _Process] = {}
        self._groups = itertools.count(_CORES + 1)
        writer.name_group(_CORES, "Cores")

    def add_entry(self, row: Row) -> None:
        """A plain trace's row, which lasts one tick."""
        name, span = _pool_name(_needs(row, "pool"), row), (self.shreds, self.shreds + 1)
        self._writer.slice(self._core(row).track, "shred", name, span, {"pages": row.pages})
        self.shreds += 1

    def add_event(self, row: Row) -> None:
        core, time = self._core(row), _needs(row, "time")
        if time < core.time:
            raise InputError("is earlier than its core's last row. Keep the rows in their order")
        core.time = time
        if row.event == "start":
            self._start(row)
            return

        process = self._processes.get(_needs(row, "process"))
        if not process:
            raise InputError("its process has not started, or has ended")
        match row.event:
            case None:
                raise InputError("has no event")
            case "end":
                self._end(self._processes.pop(_needs(row, "process")), time)
            case "enter" | "resume" | "migrate":
                self._arrive(core, process, row)
            case "ahead":
                self._mark(core, "ahead", f"tag {_pool_name(_needs(row, 'pool'), row)} ahead")
                self._place(core, process, _Stay(time, _needs(row, "pool"), row))
            case _:
                self._in_shred(core, process, row)

    def finish(self) -> int:
        """Ends all slices at the trace's last time. Returns how many shreds had not exited."""
        last = max((core.time for core in self._cores.values()), default=0)
        unfinished = sum(len(process.suspended) for process in self._processes.values())
        for core in self._cores.values():
            core.time = last
            unfinished += bool(core.running)
            self._close(core)
            self._leave(core, "the trace's end")
        for process in self._processes.values():
            self._end(process, last)
        return unfinished

    def _core(self, row: Row) -> _Core:
        if (number := _needs(row, "core")) not in self._cores:
            self._cores[number] = _Core(Track(_CORES, number))
            self._writer.name_track(self._cores[number].track, f"core {number}")
        return self._cores[number]

    def _start(self, row: Row) -> None:
        if (number := _needs(row, "process")) in self._processes:
            raise InputError("its process has started already")
        if len(self._processes) == MAX_PROCESSES:
            raise InputError(f"is past the limit of {MAX_PROCESSES:,} processes at one time")
        self._processes[number] = _Process(next(self._groups))
        self._writer.name_group(self._processes[number].group, f"Domains of process {number}")

    def _end(self, process: _Process, time: int) -> None:
        for pool in list(process.held):
            self._vacate(process, pool, time)

    def _arrive(self, core: _Core, process: _Process, row: Row) -> None:
        if core.running:
            raise InputError("its core is still in another shred")
        came_from = None
        if row.event == "enter":
            shred = self.shreds = self.shreds + 1
        elif (thread := _needs(row, "thread")) in process.suspended:
            shred, came_from = process.suspended.pop(thread)
        else:
            raise InputError("its thread has not been suspended")
        core.running = _Stay(core.time, _needs(row, "pool"), row, shred)
        if row.event == "migrate":
            self._mark(core, "migrate", f"migrate from core {came_from}")
        elif row.event == "resume":
            self._mark(core, "resume")

    def _in_shred(self, core: _Core, process: _Process, row: Row) -> None:
        stay = core.running
        if not stay or (stay.row.process, stay.pool) != (row.process, _needs(row, "pool")):
            raise InputError("its core is not in a shred of that pool")
        if row.event == "close":
            if not core.open:
                raise InputError("its core does not have that pool open")
            self._close(core)
            if row.victim is not None:
                self._vacate(process, stay.pool, core.time)
                self._mark(core, "lock", f"lock {_pool_name(stay.pool, row)}", flush=row.how)
        elif core.open:
            raise InputError("its core has not closed the pool that it opened")
        elif row.event == "open":
            core.open = _Stay(core.time, stay.pool, row)
            self._place(core, process, core.open)
        elif row.event in ("wait", "refuse"):
            self._mark(core, row.event)
        elif row.event == "suspend":
            process.suspended[_needs(row, "thread")] = stay.shred, row.core
            self._mark(core, "suspend")
            self._leave(core, "suspend")
        else:
            self._leave(core, "exit")

    def _place(self, core: _Core, process: _Process, stay: _Stay) -> None:
        row = stay.row
        if (number := _needs(row, "domain")) not in process.domains:
            process.domains[number] = _Domain(Track(process.group, number))
            self._writer.name_track(process.domains[number].track, f"domain {number}")
        domain = process.domains[number]
        owner = domain.owner.pool if domain.owner else None
        if owner == stay.pool:
            return
        if owner != row.victim:
            holder = "no pool" if owner is None else f"pool {owner}"
            raise InputError(f"its victim does not fit the rows above: {holder} has that domain")

        if owner is not None:
            self._vacate(process, owner, core.time)
            self._mark(core, "evict", f"evict {_pool_name(owner, row)}", domain=number)
        self._vacate(process, stay.pool, core.time)
        # Cores' clocks drift apart, and a track's slices must not overlap.
        domain.owner = _Stay(max(core.time, domain.free_since), stay.pool, row)
        process.held[stay.pool] = domain

    def _vacate(self, process: _Process, pool: int, time: int) -> None:
        if (domain := process.held.pop(pool, None)) and (stay := domain.owner):
            domain.owner, domain.free_since = None, max(time, stay.start)
            name, span = _pool_name(pool, stay.row), (stay.start, domain.free_since)
            self._writer.slice(domain.track, "owner", name, span, {"placed by core": stay.row.core})

    def _close(self, core: _Core) -> None:
        if stay := core.open:
            core.open, row = None, stay.row
            name = f"{'retag and open' if row.how else 'open'} domain {row.domain}"
            details = {"pages": row.pages, "flush": row.how}
            self._writer.slice(core.track, "open", name, (stay.start, core.time), details)

    def _leave(self, core: _Core, reason: str) -> None:
        if stay := core.running:
            core.running, row = None, stay.row
            cycles = core.time - stay.start
            details = {"thread": row.thread, "cycles": cycles, "from": row.event, "until": reason}
            # Arrows join the stays of one shred.
            ends = {"flow_in": row.event != "enter", "flow_out": reason == "suspend"}
            flow = {"bind_id": hex(stay.shred), **ends} if any(ends.values()) else {}
            name, span = _pool_name(stay.pool, row), (stay.start, core.time)
            self._writer.slice(core.track, "shred", name, span, details, **flow)

    def _mark(self, core: _Core, kind: str, name: str = "", **details: object) -> None:
        self._writer.instant(core.track, kind, name or kind, core.time, details)
