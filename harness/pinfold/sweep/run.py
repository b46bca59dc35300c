# SPDX-License-Identifier: MIT
"""Runs an experiment's points side by side, into a folder of results."""

import errno
import platform
import re
import shlex
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from pinfold.backends.qemu.snapshot import sharing_boots
from pinfold.boot.building import build_guests
from pinfold.boot.guest import Guest
from pinfold.boot.user_sources import users_sources
from pinfold.build import cache
from pinfold.results import outputs, table
from pinfold.results.manifest import TABLE, Manifest
from pinfold.results.record import Record, Verdict, read_record
from pinfold.spec.backend import Feature
from pinfold.spec.experiment import Experiment, Value, describe
from pinfold.spec.options.declaration import Affects
from pinfold.spec.point import PATH_OPTIONS, options_that
from pinfold.spec.reading import read_text
from pinfold.support import console, processes
from pinfold.support.errors import InputError, SetupError
from pinfold.support.hashes import file_hash
from pinfold.sweep import point_cache
from pinfold.sweep.folder import ResultsFolder, Sources
from pinfold.sweep.point_cache import Task

Results = list[tuple[dict[str, Value], Record]]
# Yields each task with its record, as it finishes.
Finishing = Generator[tuple[Task, Record], None, None]
# Runs tasks, so many at once.
Runner = Callable[[Sequence[Task], int], Finishing]

_VERSIONS = ("pinfold", "qemu", "gem5", "native", "models", "linux", "compiler")
# Points that differ in one of these cannot share a boot.
_BOOT_OPTIONS = options_that(
    Affects.FILES | Affects.KERNEL, "workload", "backend", "cores", "constants", "view_switch"
)
# Rewriting the table takes at most this share of the time.
_TABLE_SHARE = 0.02
# A warning is shown for so many points. Each record keeps its own.
_SAME_WARNINGS = 3


def inputs_of(experiment: Experiment) -> Iterator[Path]:
    """Yield the user's files that go into a sweep."""
    if experiment.path:
        yield experiment.path.resolve()
    yield from users_sources(point for _, point in experiment.points)


def check_folder(folder: Path, experiment: Experiment) -> None:
    outputs.check_sweep_folder(folder, inputs_of(experiment))


def _check_recordable(experiment: Experiment) -> None:
    """A record is JSON, which cannot hold a path in another encoding than UTF-8."""
    paths = {str(getattr(point, name)) for _, point in experiment.points for name in PATH_OPTIONS}
    paths |= {path for _, point in experiment.points for _, path in point.files}
    if strange := sorted(path for path in paths if re.search("[\udc80-\udcff]", path)):
        raise InputError(f"{strange[0]}: the name is not UTF-8, which a record needs. Rename it")


def run_here(tasks: Sequence[Task], jobs: int) -> Finishing:
    """Points that are measured on the host come last, each with the host to itself."""
    measured = [task for task in tasks if task.guest.point.offers(Feature.ON_HOST)]
    yield from _side_by_side([t for t in tasks if not t.guest.point.offers(Feature.ON_HOST)], jobs)
    yield from _side_by_side(measured, 1)


def _side_by_side(tasks: Sequence[Task], jobs: int) -> Finishing:
    """Points that can share a boot run one after another."""
    alike = defaultdict(list)
    for task in tasks:
        alike[_BOOT_OPTIONS(task.guest.point)].append(task)
    waiting = SimpleQueue[Task | None]()
    for each in chain(*alike.values(), [None] * jobs):
        waiting.put(each)
    done = SimpleQueue[tuple[Task, Record] | BaseException]()

    def work() -> None:
        try:
            with sharing_boots():
                for task in iter(waiting.get, None):
                    processes.check_cancelled()
                    done.put((task, task.run()))
        except BaseException as error:
            done.put(error)

    with processes.workers(jobs) as pool:
        for _ in tasks[:jobs]:
            pool.submit(work)
        for _ in tasks:
            if isinstance(outcome := done.get(), BaseException):
                raise outcome
            yield outcome


def tasks_for(experiment: Experiment, guests: Sequence[Guest], place: ResultsFolder) -> list[Task]:
    return [
        Task(labels, guest, place.point(index, len(guests), describe(labels)))
        for index, ((labels, _), guest) in enumerate(zip(experiment.points, guests, strict=True))
    ]


def _build(experiment: Experiment) -> tuple[list[Guest], Sources]:
    """The guests, and the user's files that went into them."""
    points = [point for _, point in experiment.points]

    def hashes() -> Sources:
        paths = inputs_of(experiment)
        return {path: file_hash(path) if path.is_file() else None for path in paths}

    # A first build takes minutes, in which people go on editing.
    while True:
        before, guests = hashes(), build_guests(points)
        if before == hashes():
            return guests, before


def _versions(guests: Sequence[Guest]) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {"python": [platform.python_version()]}
    distinct = {(g.kernel, g.simulator): g for g in guests if g.simulator}
    for guest in distinct.values():
        for name, value in guest.provenance().model_dump().items():
            if name in _VERSIONS and value and value not in found.setdefault(name, []):
                found[name].append(value)
    return found


def other_results(tasks: Sequence[Task], place: ResultsFolder) -> str | None:
    """Describe what the folder holds that is no result of these tasks, if anything."""
    keys = {task.key for task in tasks}
    records = filter(None, map(read_record, place.points()))
    foreign = [str(record.provenance.key) not in keys for record in records]
    if any(foreign):
        return f"{sum(foreign):,} of the {len(foreign):,} points in {place.path}"
    file = place.path / TABLE
    if not foreign and file.is_file() and file.read_bytes().count(b"\n") > 1:
        return str(file)
    return None


def would_replace(experiment: Experiment, folder: Path) -> bool:
    """Return whether the folder may hold other results than the experiment's. Nothing is built."""
    place = ResultsFolder(folder)
    try:
        with cache.without_building():
            guests = build_guests([point for _, point in experiment.points])
    except cache.NotBuiltError:
        return True
    return bool(other_results(tasks_for(experiment, guests, place), place))


def mention_skipped(experiment: Experiment) -> None:
    for note in experiment.skipped:
        console.err.print(console.printable(note))


def _reuse(
    tasks: Sequence[Task], place: ResultsFolder, reusable: Sequence[Task]
) -> dict[Path, Record]:
    """Leave in the folder just the points that need no run. Others are kept in the cache."""
    wanted = {task.folder: task for task in reusable}
    needed = {task.folder for task in tasks}
    done: dict[Path, Record] = {}
    for each in place.points():
        record = read_record(each)
        adopted = each in wanted and wanted[each].adopt(record)
        if record and adopted and adopted.model_dump_json() == record.model_dump_json():
            done[each] = record
        elif record or each in needed:
            place.remove_report()
            point_cache.retire(each, record)
    if len(done) < len(tasks):
        place.remove_report()
    for each, task in wanted.items():
        if each not in done and (record := task.restore()):
            done[each] = record
    return done


def _mention(task: Task, record: Record, warned: Counter[str]) -> None:
    point = describe(task.labels)
    if record.verdict is not Verdict.PASS:
        problem = f"{point}: {record.verdict}: {record.reason}. See {task.folder}"
        console.err.print(console.printable(problem))
    if record.verdict.exit_status == 1:
        command = shlex.join(["pinfold", "rerun", str(task.folder)])
        console.err.print(console.printable(f"  {command}  # add --gdb or --shell"))
    for warning in record.warnings:
        warned[warning] += 1
        if warned[warning] <= _SAME_WARNINGS:
            console.err.print(console.printable(f"{point}: warning: {warning}"))
        elif warned[warning] == _SAME_WARNINGS + 1:
            console.err.print(console.printable(f"Further points have this warning: {warning}"))


def _finish(
    tasks: Sequence[Task], place: ResultsFolder, jobs: int, reusable: Sequence[Task], runner: Runner
) -> Results:
    done, warned = _reuse(tasks, place, reusable), Counter[str]()
    left = [task for task in tasks if task.folder not in done]
    if done:
        console.err.print(f"{len(done)} of {len(tasks)} points are finished or cached")
    for task in tasks:
        if task.folder in done:
            _mention(task, done[task.folder], warned)

    def results() -> Results:
        return [(task.labels, done[task.folder]) for task in tasks if task.folder in done]

    def write_table() -> float:
        """Returns when it is next due."""
        started = time.monotonic()
        table.write(place.path, list(tasks[0].labels), results())
        return started + (time.monotonic() - started) / _TABLE_SHARE

    due = write_table()
    if left:
        try:
            with (
                console.progress(f"Running {len(left)} points") as update,
                closing(runner(left, jobs)) as finishing,
            ):
                update(0, len(left))
                for count, (task, record) in enumerate(finishing, 1):
                    done[task.folder] = record
                    _mention(task, record, warned)
                    update(count, len(left))
                    if time.monotonic() > due:
                        due = write_table()
        finally:
            # Somebody may have made one of the unfinished sweep.
            place.remove_report()
            write_table()
    return results()


def sweep(
    experiment: Experiment,
    folder: Path,
    jobs: int,
    *,
    fresh: bool = False,
    kept: Collection[str] = (),
    runner: Runner = run_here,
) -> Results:
    """Runs the points that are neither in the folder nor in the cache.

    With `fresh` it runs all of them, except those whose keys are in `kept`.
    """
    place = ResultsFolder(folder)
    check_folder(folder, experiment)
    _check_recordable(experiment)
    mention_skipped(experiment)
    text = experiment.path and read_text(experiment.path)
    try:
        with place.locked():
            guests, sources = _build(experiment)
            manifest = Manifest(
                axes=experiment.axes,
                experiment=text,
                points=len(guests),
                versions=_versions(guests),
            )
            tasks = tasks_for(experiment, guests, place)
            # The build may have taken minutes.
            outputs.check_sweep_folder(folder, sources)
            if others := other_results(tasks, place):
                console.err.print(f"Replacing other results: {others}")
            place.begin(manifest, sources)
            place.keep_patches({guest.kernel.tree for guest in guests if guest.kernel.tree})
            reusable = [task for task in tasks if not fresh or task.key in kept]
            return _finish(tasks, place, jobs, reusable, runner)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise SetupError(
            f"{error}. The finished points are kept: make room, and run the same command again"
        ) from None
