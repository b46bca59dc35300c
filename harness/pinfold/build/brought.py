# SPDX-License-Identifier: MIT
"""The user's own files that go into points."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pinfold.build import policy
from pinfold.build.inputs import input_listing
from pinfold.build.module import module_sources
from pinfold.build.program import is_compiled_here
from pinfold.build.project import Project
from pinfold.build.userland import Userland
from pinfold.spec.architecture import Architecture
from pinfold.spec.paths import is_project
from pinfold.spec.point import Point

# A kernel tree is too large to keep with results.
_OPTIONS = ("workload", "machine", "policy", "kernel_config", "module", "rootfs", "access_profile")


def _named(point: Point) -> Iterator[tuple[str, str]]:
    yield from (("files", path) for _, path in point.files)
    for option in _OPTIONS:
        if (value := getattr(point, option)) and value.startswith("/"):
            yield option, value


def _sources(option: str, path: Path, architecture: Architecture) -> Iterable[Path]:
    match option:
        case "workload" if is_project(str(path)):
            return Project(path).sources.paths()
        case "workload" if is_compiled_here(str(path)):
            return Userland(architecture).users_files(path)
        case "policy":
            return policy.users_files(path, architecture)
        case "module":
            return module_sources(path).values()
        case "files" if path.is_dir():
            return input_listing(path).paths()
    return [path]


def users_sources(points: Iterable[Point]) -> list[Path]:
    """Copied with their layout, they give the same guests.

    A few may be folders: those of a project or an input that hold none of the files.
    """
    named = {(*each, point.profile.architecture) for point in points for each in _named(point)}
    return sorted(
        {file for option, path, machine in named for file in _sources(option, Path(path), machine)}
    )
