# SPDX-License-Identifier: MIT
"""Runs that must pass. Those on gem5 are kept, since they take minutes and repeat exactly."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pinfold.backends.dispatch import run_guest
from pinfold.backends.gem5 import run as gem5
from pinfold.backends.gem5 import trace
from pinfold.boot.building import build_guests
from pinfold.boot.guest import Guest
from pinfold.build import cache
from pinfold.results.record import Record, Verdict
from pinfold.spec.point import Point
from pinfold.support import console, processes
from pinfold.support.errors import SetupError

# What the runs of one machine on one simulator have in common.
_SHARED = ["pinfold", "qemu", "gem5", "models", "linux", "compiler", "profile"]


def point(command: str, options: Mapping[str, object]) -> Point:
    """On one core, unless `options` says otherwise."""
    workload, *args = command.split()
    return Point.parse({"workload": workload, "args": args, "cores": 1, **options})


def _passing(guest: Guest, trace_file: Path | None = None) -> Record:
    record = run_guest(guest, trace=trace_file)
    if record.verdict is not Verdict.PASS:
        what = f"{guest.point.workload} on {guest.point.backend}"
        raise SetupError(f"{what}: {record.verdict}: {record.reason}")
    return record


def _kept(guest: Guest) -> Record:
    if not isinstance(guest.simulator, gem5.Gem5) or not guest.modules:
        return _passing(guest)

    def run(folder: Path) -> None:
        (folder / "record.json").write_text(_passing(guest).model_dump_json())

    key = cache.digest(gem5.inputs_digest(guest), Path(trace.__file__))
    kept = cache.keep("record", key, run) / "record.json"
    record = Record.model_validate_json(kept.read_text())
    # The run may have been made for a profile that differs in what gem5 does not read.
    record.provenance = record.provenance.updated(**guest.provenance().model_dump())
    return record


def run_all(points: Sequence[Point], title: str) -> list[Record]:
    guests = build_guests(points)
    records = []
    with console.progress(title) as update, processes.workers(processes.cpu_count()) as pool:
        for done, job in enumerate([pool.submit(_kept, guest) for guest in guests]):
            update(done, len(guests))
            records.append(job.result())
    return records


def run_in_turn(points: Sequence[Point], title: str) -> list[Record]:
    """For the host, which must have nothing else to do."""
    records = []
    with console.progress(title) as update:
        for done, guest in enumerate(build_guests(points)):
            update(done, len(points))
            records.append(_passing(guest))
    return records


def record_trace(traced: Point, file: Path) -> None:
    _passing(build_guests([traced])[0], file)


def shared_provenance(record: Record) -> dict[str, Any]:
    return {key: value for key in _SHARED if (value := getattr(record.provenance, key))}
