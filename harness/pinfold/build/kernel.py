# SPDX-License-Identifier: MIT
"""The guest's kernel."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pinfold.build import cache, kconfig, kernel_tree, upstream, worktree
from pinfold.build.download import Tarball
from pinfold.build.steps import jobs, step, tool_version
from pinfold.spec.architecture import Architecture
from pinfold.support.errors import InputError, PinfoldError, SetupError
from pinfold.support.sources import kernel_fragments, source

# The same sources must give the same kernel, and so the same counters, on any host.
_REPRODUCIBLE = {
    "KBUILD_BUILD_TIMESTAMP": "1970-01-01",
    "KBUILD_BUILD_USER": "pinfold",
    "KBUILD_BUILD_HOST": "pinfold",
    "KBUILD_BUILD_VERSION": "1",
}
# A kernel developer's shell may set these for builds of their own.
_UNSTEERED = {
    "KCONFIG_CONFIG": ".config",
    **dict.fromkeys(
        ("KBUILD_EXTMOD", "KAFLAGS", "KCFLAGS", "KCPPFLAGS", "LLVM", "LOCALVERSION"), ""
    ),
}


def overlay() -> dict[Path, Path]:
    """Our own files, by their place in the kernel's tree."""
    built_in = {
        Path("mm", folder, name): path
        for folder in ("smv", "salus")
        for name, path in cache.files_under(source(f"guest-kernel/{folder}")).items()
    }
    headers = [Path("uapi/pinfold", name) for name in ("marker.h", "smv.h", "salus.h")]
    return (
        cache.files_under(source("guest-kernel/src"))
        | built_in
        | {"include" / name: source("guest-kernel") / name for name in headers}
    )


def _start_from(default: Path, objects: Path) -> None:
    """Copy the default build, so that a few more options rebuild only what depends on them."""
    partial = objects.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    with cache.subfolder(default):
        shutil.copytree(default, partial, symlinks=True).rename(objects)


@dataclass(frozen=True)
class Kernel:
    architecture: Architecture
    fragment: Path | None = None
    # The built-in fragments that lie between the base and that one, such as "debug".
    beneath: tuple[str, ...] = ()
    # The user's own, in place of Debian's with our patches.
    tree: Path | None = None
    # With the CPU mitigations that a distribution builds in.
    mitigated: bool = False

    @property
    def fragments(self) -> list[Path]:
        mitigations = source(f"guest-kernel/configs/mitigations/{self.architecture.name}.config")
        wanted = [
            mitigations if self.mitigated else None,
            *(kernel_fragments()[name] for name in self.beneath),
            self.fragment,
        ]
        return [path for path in dict.fromkeys(wanted) if path]

    @cached_property
    def has_hooks(self) -> bool:
        """Return whether it has pinfold's patches, which shreds, views and compartments need."""
        return not self.tree or kernel_tree.has_hooks(self.tree)

    @property
    def arguments(self) -> list[str]:
        """Return what this kernel needs on its command line."""
        return []

    @cached_property
    def settings(self) -> kconfig.Settings:
        """Quick. Raises InputError for a tree or a fragment that cannot work."""
        if self.tree:
            kernel_tree.release(self.tree)
            kernel_tree.has_hooks(self.tree)
        return kconfig.wanted(self.architecture, *self.fragments)

    @cached_property
    def snapshot(self) -> kernel_tree.Snapshot | None:
        """Taken once, so that an edit during a run cannot give it two kernels."""
        return kernel_tree.Snapshot.of(self.tree) if self.tree else None

    @property
    def blame(self) -> type[PinfoldError]:
        """For what does not compile in this tree, or against it."""
        return InputError if self.tree else SetupError

    @property
    def origins(self) -> dict[Path, Path]:
        """The user's own folders, by the copies that the compiler saw."""
        return {kernel_tree.mirror_folder(self.architecture): self.tree} if self.tree else {}

    @cached_property
    def tarball(self) -> Tarball:
        return upstream.fetch(upstream.LINUX)

    @cached_property
    def key(self) -> str:
        # This file has kbuild's flags, which reach modules as well.
        tools = cache.digest(tool_version(self.architecture.cc), Path(__file__))
        named = [item for path in kconfig.host_files(self.settings) for item in (str(path), path)]
        if self.snapshot:
            return cache.digest(sorted(self.settings.items()), self.snapshot.sha256, tools, *named)
        return cache.digest(
            sorted(self.settings.items()),
            self.tarball.sha256,
            tools,
            source("guest-kernel/patches"),
            *(item for name, path in overlay().items() for item in (str(name), path)),
            *named,
        )

    @cached_property
    def folder(self) -> Path:
        """Holds the image, vmlinux, System.map, the configuration and gen_init_cpio."""

        def build(folder: Path) -> None:
            with self.objects() as objects:
                shutil.copy(objects / self.architecture.kernel_image, folder / "image")
                shutil.copy(objects / ".config", folder / "config")
                for name in ("vmlinux", "System.map", "usr/gen_init_cpio"):
                    shutil.copy(objects / name, folder)

        return cache.artefact(f"linux-{self.architecture.name}", self.key, build)

    @property
    def system_map(self) -> Path:
        return self.folder / "System.map"

    def provenance(self) -> dict[str, str | bool]:
        return {**(self.snapshot or self.tarball).provenance(), "build": self.folder.name}

    @contextmanager
    def source_tree(self) -> Iterator[Path]:
        """Hold the patched tree for reading."""
        if self.snapshot:
            with self.snapshot.mirror(self.architecture) as tree:
                yield tree
            return
        # Each architecture has a tree of its own, so that neither waits for the other's build.
        name = f"linux-{self.architecture.name}-{self.tarball.sha256[:16]}"
        patches = worktree.series(source("guest-kernel/patches"))
        with worktree.patched_tree(name, "Linux", self.tarball, patches, overlay()) as tree:
            yield tree

    @contextmanager
    def objects(self) -> Iterator[Path]:
        """Sole use of a build folder that holds this very kernel."""
        with self.source_tree() as tree:
            extra = sorted(self.settings.items() - kconfig.wanted(self.architecture).items())
            default = tree.with_name(f"{self.architecture.name}-default")
            objects = (
                default.with_name(f"{default.name}-{cache.digest(extra)}") if extra else default
            )
            with cache.subfolder(objects):
                if not objects.exists() and default.exists():
                    _start_from(default, objects)
                self._bring_up_to_date(objects)
                yield objects

    def _bring_up_to_date(self, objects: Path) -> None:
        stamp = objects / "holds"
        if stamp.exists() and stamp.read_text() == self.key:
            return
        objects.mkdir(exist_ok=True)
        stamp.unlink(missing_ok=True)
        self._configure(objects)
        image = Path(self.architecture.kernel_image).name
        self.make(objects, image, "modules", title="Building Linux")
        stamp.write_text(self.key)

    def _configure(self, objects: Path) -> None:
        wanted = objects / "wanted.config"
        wanted.write_text(kconfig.render(self.settings))
        self.make(objects, f"KCONFIG_ALLCONFIG={wanted}", "allnoconfig")
        dropped = kconfig.dropped(self.settings, objects / ".config")
        if not self.has_hooks:
            # pinfold's own configuration is written for its own release.
            asked = kconfig.read(self.fragment) if self.fragment else {}
            ours = [line for line in dropped if line.partition("=")[0] not in asked]
            excused = kconfig.unknown_to(objects.with_name("source"), ours)
            dropped = [line for line in dropped if line not in excused]
        if dropped:
            reason = kconfig.explain(self.architecture, dropped, self.fragment)
            raise (InputError if self.fragment else self.blame)(reason)

    def make(
        self,
        objects: Path,
        *goals: str,
        title: str | None = None,
        blame: type[PinfoldError] | None = None,
        run: Callable[..., str] = step,
    ) -> None:
        settings = [
            f"ARCH={self.architecture.name}",
            f"CROSS_COMPILE={self.architecture.toolchain}",
        ]
        command = ["make", jobs(), f"O={objects}", *settings, *goals]
        tree, env = objects.with_name("source"), _REPRODUCIBLE | _UNSTEERED
        try:
            run(command, cwd=tree, env=env, title=title, blame=blame or self.blame)
        except InputError as error:
            # So that the user edits their own file, and not the mirror's.
            text = str(error).replace(f"{tree}/", f"{self.tree or tree}/")
            full = "No space left on device" in text
            raise (SetupError if full else InputError)(text) from None
