# SPDX-License-Identifier: MIT
"""The guest's kernel, and the driver that is built against it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pinfold.build import cache, kconfig, upstream, worktree
from pinfold.build.steps import jobs, step, tool_version
from pinfold.errors import InputError, SetupError
from pinfold.sources import source
from pinfold.spec.architecture import Architecture

# The same sources must give the same kernel, and so the same counters, on any host.
_REPRODUCIBLE = {
    "KBUILD_BUILD_TIMESTAMP": "1970-01-01",
    "KBUILD_BUILD_USER": "pinfold",
    "KBUILD_BUILD_HOST": "pinfold",
    "KBUILD_BUILD_VERSION": "1",
}


@dataclass(frozen=True)
class Kernel:
    architecture: Architecture
    fragment: Path | None = None

    @cached_property
    def settings(self) -> kconfig.Settings:
        return kconfig.wanted(self.architecture, self.fragment)

    @cached_property
    def tarball(self) -> upstream.Tarball:
        return upstream.fetch(upstream.LINUX)

    @cached_property
    def key(self) -> str:
        return cache.digest(
            self.settings,
            self.tarball.sha256,
            tool_version(self.architecture.cc),
            source("guest-kernel/patches"),
            source("guest-kernel/src"),
        )

    @cached_property
    def folder(self) -> Path:
        """Holds the image, vmlinux, System.map, the configuration and gen_init_cpio."""

        def build(folder: Path) -> None:
            with self._objects() as objects:
                shutil.copy(objects / self.architecture.kernel_image, folder / "image")
                shutil.copy(objects / ".config", folder / "config")
                for name in ("vmlinux", "System.map", "usr/gen_init_cpio"):
                    shutil.copy(objects / name, folder)

        return cache.artefact(f"linux-{self.architecture.name}", self.key, build)

    @cached_property
    def driver(self) -> Path:
        parts = {".": "guest-kernel/shreds", "uapi": "guest-kernel/uapi", "policy": "models/policy"}
        files = {
            Path(place) / name: path
            for place, part in parts.items()
            for name, path in cache.files_under(source(part)).items()
        }
        names = cache.digest(list(map(str, files)))

        def build(folder: Path) -> None:
            with self._objects() as objects:
                work = objects.with_name(f"{objects.name}-driver-{names}")
                worktree.copy_changed(files, work)
                self._make(objects, f"M={work}", "modules", title="Building the driver")
                shutil.copy(work / "shreds.ko", folder)

        key = cache.digest(self.key, names, *files.values())
        return cache.artefact("driver", key, build) / "shreds.ko"

    @contextmanager
    def source_tree(self) -> Iterator[Path]:
        """Sole use of the patched tree."""
        with cache.work_folder(f"linux-{self.tarball.sha256[:16]}") as work:
            tree = worktree.unpack(self.tarball, work, "Unpacking Linux")
            patches = worktree.series(source("guest-kernel/patches"))
            worktree.lay_over(tree, patches, cache.files_under(source("guest-kernel/src")))
            yield tree

    @contextmanager
    def _objects(self) -> Iterator[Path]:
        """Sole use of a build folder that holds this very kernel."""
        with self.source_tree() as tree:
            variant = cache.digest(self.fragment) if self.fragment else "default"
            objects = tree.with_name(f"{self.architecture.name}-{variant}")
            stamp = objects / "holds"
            if not stamp.exists() or stamp.read_text() != self.key:
                objects.mkdir(exist_ok=True)
                stamp.unlink(missing_ok=True)
                self._configure(objects)
                image = Path(self.architecture.kernel_image).name
                self._make(objects, image, "modules", title="Building Linux")
                stamp.write_text(self.key)
            yield objects

    def _configure(self, objects: Path) -> None:
        wanted = objects / "wanted.config"
        wanted.write_text(kconfig.render(self.settings))
        self._make(objects, f"KCONFIG_ALLCONFIG={wanted}", "allnoconfig")
        if dropped := kconfig.dropped(self.settings, objects / ".config"):
            raise (InputError if self.fragment else SetupError)(
                f"Kconfig did not grant {', '.join(dropped)}. Check the spelling, "
                "and add what each depends on"
            )

    def _make(self, objects: Path, *goals: str, title: str | None = None) -> None:
        settings = [
            f"ARCH={self.architecture.name}",
            f"CROSS_COMPILE={self.architecture.toolchain}",
        ]
        command = ["make", jobs(), f"O={objects}", *settings, *goals]
        step(command, cwd=objects.with_name("source"), env=_REPRODUCIBLE, title=title)
