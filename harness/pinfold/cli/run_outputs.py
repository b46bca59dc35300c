# SPDX-License-Identifier: MIT
"""Checks the places where run and test will write, before either builds anything."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pinfold.boot.user_sources import users_sources
from pinfold.guest.project import Build, Project
from pinfold.mechanisms.table import userland_of
from pinfold.results import file_kinds, kept, outputs
from pinfold.results.manifest import LOGS, SIMULATOR_LOG
from pinfold.spec.paths import is_project
from pinfold.spec.point import Point
from pinfold.studies.conformance.plan import logs_of


def _is_output(path: Path) -> bool:
    if path.name in LOGS:
        return outputs.is_ours(path.parent / SIMULATOR_LOG, file_kinds.SIMULATOR_LOG)
    return any(outputs.is_ours(path, kind) for kind in (file_kinds.TRACE, file_kinds.ACCESSES))


def _inputs(point: Point) -> Iterator[Path]:
    """What an earlier run wrote in a project is no input, unless the build reads it."""
    if is_project(point.workload):
        made = Project.of(
            Build(point.workload, point.target, point.configure), userland_of(point)
        ).build()
        yield from made.read
        yield from (path for path in made.sources if not _is_output(path))
        point = point.model_copy(update={"workload": "empty"})
    yield from users_sources([point])


def check_run(point: Point, logs: Path | None, trace: Path | None, accesses: Path | None) -> None:
    outputs.check_distinct([trace, accesses], logs)
    if logs:
        outputs.check_logs(logs, _inputs(point))
        kept.check_replaceable(logs, _inputs(point), will_write=bool(point.keep))
    if trace:
        outputs.check_file(trace, file_kinds.TRACE, _inputs(point))
    if accesses:
        outputs.check_file(accesses, file_kinds.ACCESSES, _inputs(point))


def check_tests(points: Sequence[Point], logs: Path | None, junit: Path | None) -> None:
    """Each boot has a folder of logs, inside that of its point."""
    outputs.check_distinct([junit], logs)
    if logs:
        outputs.check_place(logs)
        for point in points:
            folder = logs_of(point, logs)
            for boot in [folder, *filter(Path.is_dir, folder.glob("*"))]:
                outputs.check_logs(boot, _inputs(point))
    if junit:
        outputs.check_file(junit, file_kinds.JUNIT, _inputs(points[0]))
