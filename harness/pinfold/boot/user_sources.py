# SPDX-License-Identifier: MIT
"""The user's own files that go into points."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from pinfold.boot.building import kernels_of, users_policies
from pinfold.build import kconfig
from pinfold.build.sandbox.origin import Origin
from pinfold.guest import policy
from pinfold.guest.inputs import changed_meanwhile, input_listing
from pinfold.guest.module import UsersModule
from pinfold.guest.program import is_compiled_here
from pinfold.guest.project import Build, Project
from pinfold.guest.userland import Userland
from pinfold.mechanisms.table import client_userland_of, userland_of
from pinfold.spec.options.declaration import Affects
from pinfold.spec.paths import is_project
from pinfold.spec.point import PATH_OPTIONS, Point, options_that
from pinfold.spec.reading import read_text

# Points that agree in these read the same files.
_OPTIONS = options_that(Affects.FILES | Affects.KERNEL, *PATH_OPTIONS)


def _of_program(build: Build, userland: Userland) -> list[Path]:
    if is_project(workload := build.workload):
        return Project.of(build, userland).build().sources
    return userland.users_files(Path(workload)) if is_compiled_here(workload) else [Path(workload)]


def _of_input(path: Path) -> list[Path]:
    return input_listing(path).paths() if path.is_dir() else [path]


def _of_points(points: list[Point]) -> Iterator[Iterable[Path]]:
    of_program, of_input, of_policy = (
        cache(_of_program),
        cache(_of_input),
        cache(policy.users_files),
    )
    for point in points:
        if point.workload.startswith("/"):
            yield of_program(
                Build(point.workload, point.target, point.configure), userland_of(point)
            )
        if point.client and point.client.startswith("/"):
            yield of_program(Build(point.client), client_userland_of(point))
        if point.users_policy:
            yield of_policy(point.users_policy, point.profile.architecture)
        yield from (of_input(Path(path)) for _, path in point.files)
        # A kernel tree is too large to keep with results.
        kernel = (point.kernel_image, point.kernel_config)
        plain = (point.machine, *kernel, point.rootfs, point.stdin, point.access_profile)
        yield (Path(each) for each in plain if each and each.startswith("/"))
        if point.machine.startswith("/") and read_text(Path(point.machine)) != point.profile_text:
            raise changed_meanwhile(Path(point.machine))

    for fragment in {point.kernel_config or "" for point in points}:
        yield kconfig.host_files(kconfig.read(Path(fragment))) if fragment.startswith("/") else ()
    each = zip(points, kernels_of(points), users_policies(points), strict=True)
    modules = {UsersModule(Path(p.module), kernel, own) for p, kernel, own in each if p.module}
    yield from (module.sources() for module in modules)


def _is_link(path: Path) -> bool:
    origin = Origin.of(path)
    return bool(origin.link(origin.original(path)))


def users_sources(points: Iterable[Point]) -> list[Path]:
    """Return the files that give the same guests when they are copied with their layout.

    A few may be links, or folders that hold none of the files. Projects are built to
    learn what they read. So are modules, but only once their kernel has been built.

    """
    distinct = list({_OPTIONS(point): point for point in points}.values())
    found = {path for paths in _of_points(distinct) for path in paths}
    parents = {parent for path in found for parent in path.parents}
    return sorted(path for path in found if path not in parents or _is_link(path))
