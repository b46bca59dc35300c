# SPDX-License-Identifier: MIT
"""The files of each point's guest. Each is read once, however many points have it."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from pinfold.guest import borders, image, inputs, large_files, shell
from pinfold.guest.apps import application_files
from pinfold.guest.filesystem import IMAGE, bytes_in_memory, is_archive, unpacked
from pinfold.guest.packages import Packages
from pinfold.guest.program import CLIENT, Programs
from pinfold.guest.project import Build
from pinfold.mechanisms.mechanism import Files
from pinfold.mechanisms.table import MECHANISMS, client_userland_of, userland_of
from pinfold.spec.backend import Feature
from pinfold.spec.options.declaration import Affects
from pinfold.spec.options.machine import MEMORY_MIB
from pinfold.spec.point import Point, options_that
from pinfold.support import sources
from pinfold.support.errors import InputError

# All that a point's files depend on, or are checked against.
_OPTIONS = options_that(
    Affects.FILES,
    "workload",
    "has_user_mode_library",
    "policy_in_library",
    "preloaded",
    "kernel_image",
)
# Of the memory for files, this is left for the modules and an application, which come later.
_SPARE_BYTES = 8 << 20


def _size(place: str, path: Path) -> int:
    if is_archive(place):
        return bytes_in_memory(entry for _, entry in unpacked(place, path))
    return path.stat().st_size


class Contents:
    """For one sweep. It does not notice edits, so all points see one version of a file."""

    def __init__(self) -> None:
        self._programs = cache(Programs)
        self._input = cache(inputs.input_files)
        self._size = cache(_size)
        self._prepared = cache(image.prepared)
        self._snapshot = cache(inputs.snapshot)
        self._package_image = cache(Packages.image)
        self._found: dict[object, Files] = {}

    def _inputs(self, point: Point) -> Files:
        each = (self._input(place, Path(path)) for place, path in point.files)
        return {place: path for files in each for place, path in files.items()}

    def _image(self, point: Point) -> Path | None:
        architecture = point.profile.architecture
        if point.package:
            return self._package_image(Packages(point.package, architecture))
        return self._prepared(Path(point.rootfs), architecture) if point.rootfs else None

    def _programs_of(self, point: Point) -> Programs:
        return self._programs(userland_of(point), self._image(point))

    def _with_inputs(self, point: Point, own: Files, *, may_spill: bool) -> Files:
        brought = self._inputs(point)
        if brought:
            inputs.check_clashes(brought, own, self._programs_of(point).system)
        files = own | brought
        sizes = {place: self._size(place, path) for place, path in files.items()}
        total, room = sum(sizes.values()), point.memory_bytes // inputs.MEMORY_SHARE
        if total > inputs.MAX_BYTES:
            raise InputError(
                f"the guest's files are over the limit of {inputs.MAX_BYTES >> 30} GiB"
            )
        may_spill &= point.offers(Feature.OWN_BOOT) and not point.kernel_image
        if total <= room or point.offers(Feature.ON_HOST):
            return files

        if may_spill:
            large = large_files.choose(files, needed_early=own.keys() - {inputs.STDIN})
            total += _SPARE_BYTES - bytes_in_memory(large.values())
            if total <= room:
                return files | {large_files.TABLE: large_files.table_of(large, files)}
        largest = max(sizes, key=sizes.__getitem__)
        name = {"program": point.workload, IMAGE: "the root image"}.get(largest, largest)
        needed = -(-total * inputs.MEMORY_SHARE >> 20)
        advice = (
            f"Raise --memory to {needed}M" if needed <= MEMORY_MIB[-1] else "No --memory is enough"
        )
        raise InputError(
            f"the guest's files take {total / 2**20:.1f} MiB, which is over a quarter of "
            f"{point.memory}. The largest is {name}. {advice}"
        )

    def _client(self, point: Point) -> Files:
        if not point.client:
            return {}
        programs = self._programs(client_userland_of(point), self._image(point))
        files = programs.files(Build(point.client), self._inputs(point))
        return {CLIENT: files.pop("program"), **files}

    def _own(self, point: Point) -> Files:
        programs, brought = self._programs_of(point), self._inputs(point)
        files = programs.files(Build(point.workload, point.target, point.configure), brought)
        for mechanism in MECHANISMS:
            mechanism.add_files(point, files)
        files = self._client(point) | programs.preloaded(point.preloaded, files, brought) | files
        files = programs.linker(brought).libraries_of_inputs() | files
        if point.between:
            files[borders.PLACE] = programs.borders(point.between, files, brought)
        if point.stdin:
            files[inputs.STDIN] = self._snapshot(Path(point.stdin))
        if programs.image:
            files[IMAGE] = programs.image
        elif point.workload not in sources.programs() and not point.offers(Feature.ON_HOST):
            files |= shell.files_for(files, brought, point.profile.architecture)
        return {**files, "init": programs.userland.init}

    def _application(self, point: Point) -> Files:
        if point.workload not in sources.applications():
            return {}
        files = application_files(point.profile.architecture, point.workload)
        for place in [place for place in files if place.startswith("bin/")]:
            files |= self._programs_of(point).loaded_by(files[place], point.workload, files)
        return files

    def of(self, point: Point) -> Files:
        """Return the files that are quick to build."""
        if (key := _OPTIONS(point)) not in self._found:
            self._found[key] = self._with_inputs(point, self._own(point), may_spill=True)
        return self._found[key]

    def completed(self, point: Point, modules: Mapping[str, Path]) -> Files:
        """Return all the files, with the modules and an application's own."""
        if (key := (_OPTIONS(point), *modules.values())) not in self._found:
            quick, brought = self.of(point), self._inputs(point)
            slow = {**self._application(point), **modules}
            if large_files.TABLE in quick:
                inputs.check_clashes(brought, slow, None)
                self._found[key] = quick | slow
            else:
                own = {place: path for place, path in quick.items() if place not in brought}
                self._found[key] = self._with_inputs(point, own | slow, may_spill=False)
        return self._found[key]
