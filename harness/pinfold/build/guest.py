# SPDX-License-Identifier: MIT
"""Gathers what each point needs, building whatever the cache lacks."""

from collections.abc import Sequence
from concurrent.futures import Future, as_completed
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from operator import attrgetter
from pathlib import Path
from typing import Any

from pinfold import processes, sources
from pinfold.build import gem5, mechanisms, policy, zydis
from pinfold.build.apps import application_sources
from pinfold.build.cache import digest, file_hash
from pinfold.build.contents import Contents
from pinfold.build.kernel import Kernel
from pinfold.build.kernel_image import KernelImage
from pinfold.build.module import FOLDER_AS_COMPILED, build_modules, module_folder, module_sources
from pinfold.build.qemu import Qemu, build_plugin, build_qemu
from pinfold.build.steps import tool_version
from pinfold.build.userland import check_arguments
from pinfold.memo import per_command
from pinfold.spec.architecture import Architecture
from pinfold.spec.point import Point

# Each is slow, and asked for every point of a sweep.
_version = cache(version)
_application_sources = per_command(application_sources)
_gem5_provenance = per_command(gem5.Gem5.provenance)

# All that decides a point's kernel.
_KERNEL_OPTIONS = attrgetter(
    "machine", "kernel_config", "kernel_tree", "kernel_image", "mitigations_in_use"
)


@dataclass(frozen=True)
class Guest:
    point: Point
    # None on gem5.
    qemu: Qemu | None
    # None there, and on stock QEMU.
    plugin: Path | None
    kernel: Kernel
    # The root file system's files, by path in the guest. A path that ends in / is a folder, whose
    # file is an archive. Guests may share this.
    files: dict[str, Path]
    # For the kernel's command line, beside what the point and the kernel need.
    further_arguments: tuple[str, ...] = ()

    @property
    def kernel_arguments(self) -> list[str]:
        return [*self.kernel.arguments, *self.further_arguments]

    def why_unsupported(self) -> str | None:
        return gem5.why_unsupported(self.point) or mechanisms.why_unsupported(
            self.point, self.kernel, self.own_files
        )

    @property
    def own_files(self) -> dict[str, Path]:
        """Without the user's inputs, which mean nothing to pinfold whatever their names."""
        inputs = dict(self.point.files)
        return {name: path for name, path in self.files.items() if name not in inputs}

    @property
    def modules(self) -> dict[str, Path]:
        """In the order in which init loads them."""
        return {name: path for name, path in self.own_files.items() if name.endswith(".ko")}

    @property
    def origins(self) -> dict[Path, Path]:
        """Return the user's own folders, by the names that they have in debug information."""
        module = self.point.module
        own = {FOLDER_AS_COMPILED: module_folder(Path(module))} if module else {}
        return self.kernel.origins | own

    def _hashes(self) -> dict[str, str]:
        return {name: file_hash(path) for name, path in self.files.items()}

    def identity(self) -> str:
        """A hash of all that can affect the result, and of nothing that depends on the host."""
        point, profile = self.point, self.point.profile
        options = point.without_paths()
        del options["timeout"]
        machine: list[object] = [gem5.why_unsupported(point)]
        if not machine[0]:
            machine = [
                self.qemu.folder.name if self.qemu else _gem5_provenance(gem5.find_gem5()),
                self.plugin and self.plugin.parent.name,
                self.kernel.key,
                profile.architecture.firmware,
            ]
        return digest(options, profile.processor.name, profile.values(), self._hashes(), *machine)

    def provenance(self) -> dict[str, Any]:
        point, profile, name = self.point, self.point.profile, self.point.workload
        firmware = profile.architecture.firmware
        simulator = (
            {"qemu": {**self.qemu.tarball.provenance(), "build": self.qemu.folder.name}}
            if self.qemu
            else {"gem5": _gem5_provenance(gem5.find_gem5())}
        )
        return {
            "pinfold": _version("pinfold"),
            "point": point.model_dump()
            | {"domains": point.domain_count, "mitigations": point.mitigations_in_use},
            **({"named_domains": True} if point.domains else {}),
            **simulator,
            "models": self.plugin and self.plugin.parent.name,
            "linux": self.kernel.provenance(),
            "compiler": tool_version(profile.architecture.cc),
            **({"firmware": file_hash(firmware)} if firmware else {}),
            **(
                {"application": _application_sources(name)}
                if name in sources.applications()
                else {}
            ),
            **(zydis.provenance() if point.monitored else {}),
            "sha256": self._hashes(),
            "processor": profile.processor.name,
            "profile": profile.values(),
            "estimates": [name for name, each in profile.constants.items() if each.estimate],
        }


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
    prepare = cache(policy.for_the_driver)
    return [p.users_policy and prepare(p.users_policy, p.profile.architecture) for p in points]


def _checked(points: Sequence[Point], contents: Contents) -> list[dict[str, Path]]:
    arguments: dict[str, dict[tuple[str, ...], None]] = {}
    for point in points:
        arguments.setdefault(point.workload, {})[point.args] = None
    for workload, lists in arguments.items():
        check_arguments(workload, *lists)
    for kernel in kernels_of(points):
        _ = kernel.settings
    for module in {point.module for point in points if point.module}:
        module_sources(Path(module))
    return list(map(contents.of, points))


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
    runnable = [not gem5.why_unsupported(point) for point in points]
    if any(runs and point.backend == "gem5" for point, runs in zip(points, runnable, strict=True)):
        gem5.find_gem5()

    @cache
    def modules(kernel: Kernel, users: str | None, users_policy: Path | None) -> dict[str, Path]:
        _ = kernel.folder
        return build_modules(kernel, Path(users) if users else None, users_policy)

    def build_kernels() -> list[dict[str, Path] | None]:
        """Each point's modules, if it can run."""
        return [
            modules(kernel, point.module, users_policy) if runs else None
            for point, kernel, users_policy, runs in zip(
                points, kernels, policies, runnable, strict=True
            )
        ]

    def build_simulator(
        backend: str, architecture: Architecture
    ) -> tuple[Qemu | None, Path | None]:
        if backend == "gem5":
            return None, None
        qemu = build_qemu(architecture, stock=backend == "stock-qemu")
        return qemu, build_plugin(qemu) if backend == "qemu" else None

    # Side by side, so that one's serial steps overlap the other's compiling.
    wanted = dict.fromkeys((point.backend, point.profile.architecture) for point in points)
    with processes.workers(1 + len(wanted)) as pool:
        building = {each: pool.submit(build_simulator, *each) for each in wanted}
        loaded = pool.submit(build_kernels)
        jobs: list[Future[Any]] = [loaded, *building.values()]
        for job in as_completed(jobs):
            job.result()
    simulators = {each: job.result() for each, job in building.items()}

    return [
        Guest(
            point,
            *simulators[point.backend, kernel.architecture],
            kernel,
            files if built is None else contents.completed(point, built),
        )
        for point, kernel, files, built in zip(
            points, kernels, programs, loaded.result(), strict=True
        )
    ]
