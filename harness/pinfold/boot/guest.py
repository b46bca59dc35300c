# SPDX-License-Identifier: MIT
"""A point with all that it needs to run, and what a record says of those things."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

from pinfold.boot.simulator import Simulator, why_unsupported
from pinfold.build.cache import digest
from pinfold.build.kernel import Kernel
from pinfold.build.steps import tool_version
from pinfold.guest.apps import application_sources
from pinfold.guest.module import FOLDER_AS_COMPILED, module_folder
from pinfold.guest.packages import Packages
from pinfold.mechanisms.table import MECHANISMS, why_kernel_cannot
from pinfold.results.provenance import Provenance
from pinfold.spec.backend import Feature
from pinfold.spec.point import Point
from pinfold.support import sources
from pinfold.support.hashes import file_hash

# This is slow, and asked for every point of a sweep.
_version = cache(version)


@dataclass(frozen=True)
class Guest:
    point: Point
    # None if the back end cannot run the point.
    simulator: Simulator | None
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
        point = self.point
        return why_unsupported(point) or why_kernel_cannot(point, self.kernel, self.own_files)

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
        machine: list[object] = [
            self.simulator.provenance() if self.simulator else why_unsupported(point)
        ]
        if self.simulator and not point.offers(Feature.ON_HOST):
            machine += [self.kernel.key, profile.architecture.firmware]
        values = profile.processor.name, profile.values()
        return digest(point.identity(), *values, self._hashes(), *machine)

    def provenance(self) -> Provenance:
        point, profile = self.point, self.point.profile
        in_use = {"domains": point.domain_count, "mitigations": point.mitigations_in_use}
        found = Provenance(
            pinfold=_version("pinfold"),
            point=point.model_dump() | in_use,
            compiler=tool_version(profile.architecture.cc),
            sha256=self._hashes(),
            **(self.simulator.provenance() if self.simulator else {}),
            **{
                name: value for each in MECHANISMS for name, value in each.provenance(point).items()
            },
        )
        if point.domains:
            found.named_domains = True
        if not point.offers(Feature.ON_HOST):
            found.linux, found.processor = self.kernel.provenance(), profile.processor.name
            found.profile = profile.values()
            found.estimates = [name for name, each in profile.constants.items() if each.estimate]
            if firmware := profile.architecture.firmware:
                found.firmware = file_hash(firmware)
        if point.package:
            found.packages = Packages(point.package, profile.architecture).origins()
        if point.workload in sources.applications():
            found.application = application_sources(point.workload, profile.architecture)
        return found
