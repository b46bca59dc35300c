# SPDX-License-Identifier: MIT
"""The files of each point's guest. Each is read once, however many points have it."""

from collections.abc import Mapping
from functools import cache
from operator import attrgetter
from pathlib import Path

from pinfold import sources
from pinfold.build import image, inputs, libsmv, mvee
from pinfold.build.apps import application_files
from pinfold.build.filesystem import IMAGE, bytes_in_memory, is_archive, unpacked
from pinfold.build.linking import Linker
from pinfold.build.program import Programs, is_compiled_here
from pinfold.build.userland import Userland
from pinfold.errors import InputError
from pinfold.spec.point import Point

Files = dict[str, Path]

# All that a point's files depend on, or are checked against.
_OPTIONS = attrgetter(
    *("machine", "thread_views", "workload", "target", "files", "rootfs", "memory", "share"),
    *("variants", "handling", "access_profile", "baseline_for"),
)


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
        self._init = cache(lambda architecture: Userland(architecture).init)
        self._found: dict[object, Files] = {}

    def _inputs(self, point: Point) -> Files:
        each = (self._input(place, Path(path)) for place, path in point.files)
        return {place: path for files in each for place, path in files.items()}

    def _image(self, point: Point) -> Path | None:
        return (
            self._prepared(Path(point.rootfs), point.profile.architecture) if point.rootfs else None
        )

    def _programs_of(self, point: Point) -> Programs:
        return self._programs(Userland.of(point), self._image(point))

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
        preloaded = point.thread_views == "on" and f"lib/{libsmv.PRELOAD}" in files
        if preloaded and "main" not in point.share:
            raise InputError(
                f"share: {point.workload} is linked dynamically, and the loader's data is in the "
                "main thread's domain. Add main to the list"
            )
        if point.monitored:
            mvee.check_program(point, files["program"])
            files |= mvee.files(point, recompiled=is_compiled_here(point.workload))
        linker = Linker(point.profile.architecture, self._inputs(point), programs.system)
        files = linker.libraries_of_inputs() | files
        beneath = {IMAGE: programs.image} if programs.image else {}
        return {**files, "init": self._init(point.profile.architecture), **beneath}

    def _application(self, point: Point) -> Files:
        if point.workload not in sources.applications():
            return {}
        files = application_files(point.profile.architecture, point.workload)
        for place in [place for place in files if place.startswith("bin/")]:
            files |= self._programs_of(point).loaded_by(files[place], point.workload, files)
        return files

    def of(self, point: Point) -> Files:
        """Those that are quick to build."""
        if (key := _OPTIONS(point)) not in self._found:
            self._found[key] = self._with_inputs(point, self._own(point))
        return self._found[key]

    def completed(self, point: Point, modules: Mapping[str, Path]) -> Files:
        """With an application's files too."""
        if (key := (_OPTIONS(point), *modules.values())) not in self._found:
            brought = self._inputs(point)
            own = {place: path for place, path in self.of(point).items() if place not in brought}
            self._found[key] = self._with_inputs(
                point, {**own, **self._application(point), **modules}
            )
        return self._found[key]
