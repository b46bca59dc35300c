# SPDX-License-Identifier: MIT
"""The executables of the probes in guest-userland/boards."""

from pathlib import Path

from pinfold.build import cache, upstream
from pinfold.build.compiler import OWN_FLAGS, c_library, cc, key_for
from pinfold.build.steps import step
from pinfold.spec.architecture import Architecture
from pinfold.support.sources import source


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
