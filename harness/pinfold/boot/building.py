# SPDX-License-Identifier: MIT
"""Gathers what each point needs, and builds whatever the cache lacks."""

from collections.abc import Sequence
from concurrent.futures import Future, as_completed
from functools import cache
from itertools import compress
from pathlib import Path
from typing import Any

from pinfold.boot.contents import Contents
from pinfold.boot.guest import Guest
from pinfold.boot.simulator import simulator_of, why_unsupported
from pinfold.build.compiler import require_toolchain
from pinfold.build.kernel import Kernel
from pinfold.guest import large_files, policy
from pinfold.guest.arguments import check_arguments
from pinfold.guest.kernel_image import KernelImage
from pinfold.guest.module import build_inputs_module, build_modules, module_sources
from pinfold.mechanisms.ports import why_not_ported
from pinfold.spec.backend import Feature
from pinfold.spec.options.declaration import Affects
from pinfold.spec.options.shreds import DRIVER
from pinfold.spec.point import Point, options_that
from pinfold.support import processes, sources

_KERNEL_OPTIONS = options_that(Affects.KERNEL)


def _kernel(point: Point, beneath: tuple[str, ...]) -> Kernel:
    architecture, mitigated = point.profile.architecture, point.mitigations_in_use != "off"
    if point.kernel_image:
        return KernelImage(architecture, mitigated=mitigated, file=Path(point.kernel_image))
    name = point.kernel_config
    fragment = sources.kernel_fragments().get(name, Path(name)) if name else None
    tree = Path(point.kernel_tree) if point.kernel_tree else None
    return Kernel(architecture, fragment, beneath, tree, mitigated)


def kernels_of(points: Sequence[Point], beneath: tuple[str, ...] = ()) -> list[Kernel]:
    """One object for equal kernels, since each remembers its hashes."""
    distinct: dict[Kernel, Kernel] = {}
    by_options = {
        options: distinct.setdefault(each := _kernel(point, beneath), each)
        for options, point in {_KERNEL_OPTIONS(point): point for point in points}.items()
    }
    return [by_options[_KERNEL_OPTIONS(point)] for point in points]


def users_policies(points: Sequence[Point]) -> list[Path | None]:
    """Return the policy that is to be added to each point's driver, if any."""
    prepare = cache(policy.for_the_driver)
    files = (p.users_policy if p.mechanism == DRIVER else None for p in points)
    return [f and prepare(f, p.profile.architecture) for f, p in zip(files, points, strict=True)]


def _checked(points: Sequence[Point], contents: Contents) -> list[dict[str, Path]]:
    arguments: dict[str, dict[tuple[str, ...], None]] = {}
    for point in points:
        arguments.setdefault(point.workload, {})[point.args] = None
        if point.client:
            arguments.setdefault(point.client, {})[point.client_args] = None
    for workload, lists in arguments.items():
        check_arguments(workload, *lists)
    for kernel in kernels_of(points):
        _ = kernel.settings
    for module in {point.module for point in points if point.module}:
        module_sources(Path(module))
    ported = [not why_not_ported(point) for point in points]
    for architecture in {point.profile.architecture for point in compress(points, ported)}:
        require_toolchain(architecture)
    return [
        contents.of(p) if is_ported else {} for p, is_ported in zip(points, ported, strict=True)
    ]


def build_programs(points: Sequence[Point]) -> list[dict[str, Path]]:
    """Checks all that the user supplied, and builds nothing slow: no application, for one."""
    users_policies(points)
    return _checked(points, Contents())


def build_guests(points: Sequence[Point], *, beneath: tuple[str, ...] = ()) -> list[Guest]:
    """`beneath` names built-in fragments that are added to every kernel, such as "debug"."""
    contents = Contents()
    policies = users_policies(points)
    programs = _checked(points, contents)
    kernels = kernels_of(points, beneath)

    # Nothing slow is built for a point that will be refused.
    runnable = [not why_unsupported(point) for point in points]

    @cache
    def modules(
        kernel: Kernel, users: str | None, users_policy: Path | None, driver: bool
    ) -> dict[str, Path]:
        _ = kernel.folder
        return build_modules(kernel, Path(users) if users else None, users_policy, driver)

    inputs_module = cache(build_inputs_module)

    def modules_of(
        point: Point, kernel: Kernel, users_policy: Path | None, files: dict[str, Path]
    ) -> dict[str, Path]:
        if point.offers(Feature.ON_HOST):
            return {}
        found = modules(kernel, point.module, users_policy, point.mechanism == DRIVER)
        return found | (inputs_module(kernel) if large_files.TABLE in files else {})

    def build_kernels() -> list[dict[str, Path] | None]:
        """Each point's modules, if it can run."""
        return [
            modules_of(point, kernel, users_policy, files) if runs else None
            for point, kernel, users_policy, files, runs in zip(
                points, kernels, policies, programs, runnable, strict=True
            )
        ]

    # Side by side, so that one's serial steps overlap the other's compiling.
    wanted = {
        (point.backend, point.profile.architecture): simulator_of(point)
        for point in compress(points, runnable)
    }
    with processes.workers(1 + len(wanted)) as pool:
        building = {each: pool.submit(kind, each[1]) for each, kind in wanted.items()}
        loaded = pool.submit(build_kernels)
        jobs: list[Future[Any]] = [loaded, *building.values()]
        for job in as_completed(jobs):
            job.result()
    simulators = {each: job.result() for each, job in building.items()}

    return [
        Guest(
            point,
            None if built is None else simulators[point.backend, kernel.architecture],
            kernel,
            files if built is None else contents.completed(point, built),
        )
        for point, kernel, files, built in zip(
            points, kernels, programs, loaded.result(), strict=True
        )
    ]
