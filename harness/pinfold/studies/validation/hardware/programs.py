# SPDX-License-Identifier: MIT
"""The benchmarks' executables: Debian's own, and the probes in guest-userland/boards."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from pinfold.build import cache, debian, upstream
from pinfold.build.compiler import OWN_FLAGS, c_library, cc, key_for
from pinfold.build.steps import step
from pinfold.spec.architecture import Architecture
from pinfold.support.errors import SetupError
from pinfold.support.sources import source


class NotOnOfferError(SetupError):
    """Debian's archive cannot be reached from this host, or no longer has a package."""


@dataclass(frozen=True)
class Package:
    """One of Debian's binary packages for armhf. It is run as it comes."""

    name: str
    suite: str
    # How its version begins. Another release of a benchmark would give other figures.
    release: str
    # The packages that it needs, besides the toolchain's libraries.
    libraries: tuple[str, ...] = ()

    def _download(self, folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=folder) as state:
            archive = debian.Archive(Path(state), "deb", "armhf", "main non-free")
            offered = []
            if debian.mirrors():
                archive.update((self.suite,), f"Finding {self.name}")
                offered = archive.versions(self.name)
            if not offered or not offered[0].startswith(self.release):
                raise NotOnOfferError(
                    f"this host cannot get {self.name} {self.release} from Debian {self.suite}"
                )
            for name in (self.name, *self.libraries):
                file = archive.download(name, archive.versions(name)[0], f"Downloading {name}")
                step(["dpkg-deb", "--extract", file, folder])
                file.unlink()

    def files(self, *patterns: str) -> dict[str, Path]:
        """Return those that match, and the libraries, by name. One download serves all calls."""
        folder = cache.keep(f"{self.name}-armhf", cache.digest(self), self._download)
        libraries = "**/arm-linux-gnueabihf/lib*.so.*"
        found = (path for each in (*patterns, libraries) for path in sorted(folder.glob(each)))
        return {path.name: path for path in found}


def _dhrystone() -> list[str | Path]:
    """Return the compiler's arguments for the Dhrystone in Linux's source."""
    linux = upstream.fetch(upstream.LINUX)

    def extract(folder: Path) -> None:
        members = ["--strip-components=2", "--wildcards", "*/lib/dhry*"]
        step(["tar", "-xf", linux.path, "-C", folder, *members], title="Unpacking Dhrystone")
        # Our dhrystone.h takes the place of these.
        (folder / "linux").mkdir()
        for header in ("ktime.h", "slab.h", "string.h"):
            (folder / "linux" / header).touch()

    folder = cache.keep("dhrystone", cache.digest(linux.sha256), extract)
    header = source("guest-userland/boards/dhrystone.h")
    flags: list[str | Path] = ["-I", folder, "-include", header, "-Wno-maybe-uninitialized"]
    return [*flags, folder / "dhry_1.c", folder / "dhry_2.c"]


def own_program(name: str, architecture: Architecture, *, library: bool = False) -> Path:
    """Return guest-userland/boards/NAME.c as a static executable, or as a shared library."""
    folder = source("guest-userland/boards")
    file = folder / f"{name}.c"
    linking = ["-shared", "-fPIC"] if library else ["-static"]
    inputs: list[str | Path] = [*linking, file]
    if '"dhrystone.h"' in file.read_text():
        inputs += _dhrystone()

    def build(into: Path) -> None:
        step(cc(architecture, *OWN_FLAGS, "-o", into / name, *inputs))

    key = key_for(architecture, c_library(architecture), *inputs, *sorted(folder.glob("*.h")))
    return cache.artefact("board-probe", key, build) / name
