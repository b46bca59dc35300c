# SPDX-License-Identifier: MIT
"""The files of each point's guest. Each is read once, however many points have it."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from pinfold.guest import image, inputs
from pinfold.guest.apps import application_files
from pinfold.guest.filesystem import IMAGE, bytes_in_memory, is_archive, unpacked
from pinfold.guest.linking import Linker
from pinfold.guest.program import Programs
from pinfold.mechanisms.mechanism import Files
from pinfold.mechanisms.table import MECHANISMS, userland_of
from pinfold.spec.options.declaration import Affects
from pinfold.spec.point import Point, options_that
from pinfold.support import sources
from pinfold.support.errors import InputError

# All that a point's files depend on, or are checked against.
_OPTIONS = options_that(Affects.FILES, "workload", "has_user_mode_library", "policy_in_library")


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
        self._found: dict[object, Files] = {}

    def _inputs(self, point: Point) -> Files:
        each = (self._input(place, Path(path)) for place, path in point.files)
        return {place: path for files in each for place, path in files.items()}

    def _image(self, point: Point) -> Path | None:
        return (
            self._prepared(Path(point.rootfs), point.profile.architecture) if point.rootfs else None
        )

    def _programs_of(self, point: Point) -> Programs:
        return self._programs(userland_of(point), self._image(point))

    def _with_inputs(self, point: Point, own: Files) -> Files:
        brought = self._inputs(point)
        if brought:
            inputs.check_clashes(brought, own, self._programs_of(point).system)
        files = own | brought
        sizes = {place: self._size(place, path) for place, path in files.items()}
        if (total := sum(sizes.values())) > point.memory_bytes // inputs.MEMORY_SHARE:
            largest = max(sizes, key=sizes.__getitem__)
            name = {"program": point.workload, IMAGE: "the root image"}.get(largest, largest)
            needed = -(-total * inputs.MEMORY_SHARE >> 20)
            advice = (
                f"Raise --memory to {needed}M"
                if total <= inputs.MAX_BYTES
                else "No --memory is enough"
            )
            raise InputError(
                f"the guest's files take {total / 2**20:.1f} MiB, which is over a quarter of "
                f"{point.memory}. The largest is {name}. {advice}"
            )
        return files

    def _own(self, point: Point) -> Files:
        programs = self._programs_of(point)
        files = programs.files(point.workload, point.target, self._inputs(point))
        for mechanism in MECHANISMS:
            mechanism.add_files(point, files)
        linker = Linker(point.profile.architecture, self._inputs(point), programs.system)
        files = linker.libraries_of_inputs() | files
        beneath = {IMAGE: programs.image} if programs.image else {}
        return {**files, "init": programs.userland.init, **beneath}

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
            self._found[key] = self._with_inputs(point, self._own(point))
        return self._found[key]

    def completed(self, point: Point, modules: Mapping[str, Path]) -> Files:
        """Return all the files, with the modules and an application's own."""
        if (key := (_OPTIONS(point), *modules.values())) not in self._found:
            brought = self._inputs(point)
            own = {place: path for place, path in self.of(point).items() if place not in brought}
            self._found[key] = self._with_inputs(
                point, {**own, **self._application(point), **modules}
            )
        return self._found[key]
