# SPDX-License-Identifier: MIT
"""--dry-run: a sweep's points, and what running them would take."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from pinfold.boot.building import build_guests, build_programs
from pinfold.build import cache
from pinfold.results.record import Record, read_record
from pinfold.spec.backend import BACKENDS
from pinfold.spec.experiment import Experiment, describe
from pinfold.spec.point import Point
from pinfold.support import console
from pinfold.sweep import point_cache
from pinfold.sweep.folder import ResultsFolder
from pinfold.sweep.run import check_folder, mention_skipped, other_results, tasks_for

# Of an earlier sweep's points, so many are read for their times.
_SAMPLE = 500


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"


def _estimate(left: Sequence[Point], earlier: Sequence[Record], jobs: int) -> str:
    """A point is taken to last as long as the median earlier run of its program."""
    seconds = defaultdict(list)
    for record in earlier:
        match record.provenance.point, point_cache.wall_seconds(record):
            case {"workload": str(workload), "backend": str(backend)}, float(taken):
                seconds[workload, backend].append(taken)
    usual = {kind: median(times) for kind, times in seconds.items()}
    kinds = [(point.workload, point.backend) for point in left]
    total = sum(usual.get(kind, BACKENDS[kind[1]].usual_seconds) for kind in kinds)
    at_once = min(jobs, len(left))
    time = f"{duration(total / at_once)}, {at_once} at a time"
    if usual.keys() >= set(kinds):
        return f"about {time}, judging by earlier runs"
    return f"at least {time}, counting only the boot of a program that has not run yet"


def rehearse(experiment: Experiment, folder: Path, jobs: int = 1, *, fresh: bool = False) -> None:
    """Checks the user's files, and neither builds nor boots anything slow."""
    place = ResultsFolder(folder)
    check_folder(folder, experiment)
    mention_skipped(experiment)
    left = [point for _, point in experiment.points]
    build_programs(left)
    stored = place.points()
    earlier = list(filter(None, map(read_record, stored[:: len(stored) // _SAMPLE + 1])))

    try:
        with cache.without_building():
            tasks = tasks_for(experiment, build_guests(left), place)
    except cache.NotBuiltError as missing:
        state = f"A build comes first ({missing}). Then up to {len(left)} to run"
    else:
        found = [task.adopt(read_record(task.folder)) or task.cached() for task in tasks]
        earlier += filter(None, found)
        left = [point for point, record in zip(left, found, strict=True) if fresh or not record]
        state = f"{len(tasks) - len(left)} finished or cached, and {len(left)} to run"
        if others := other_results(tasks, place):
            console.err.print(f"This would replace other results: {others}")

    lines = [console.printable(describe(labels)) for labels, _ in experiment.points]
    print(*lines, f"{len(lines)} points", sep="\n")
    print(f"{state}. Estimate: {_estimate(left, earlier, jobs) if left else 'no time'}")
