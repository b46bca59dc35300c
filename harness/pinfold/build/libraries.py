# SPDX-License-Identifier: MIT
"""The project's static libraries for a guest."""

from pathlib import Path

from pinfold.build import cache
from pinfold.build.compiler import OWN_FLAGS, c_library, cc, key_for
from pinfold.build.steps import step
from pinfold.spec.architecture import Architecture
from pinfold.support.sources import source


def library(architecture: Architecture, name: str, folder: Path) -> Path:
    def build(into: Path) -> None:
        files = [*folder.glob("*.c"), *folder.glob(f"*-{architecture.name}.S")]
        step(cc(architecture, *OWN_FLAGS, "-c", *sorted(files)), cwd=into)
        objects = sorted(into.glob("*.o"))
        step([f"{architecture.toolchain}ar", "rcsD", into / f"lib{name}.a", *objects])

    key = key_for(architecture, c_library(architecture), folder)
    return cache.artefact(f"lib{name}", key, build) / f"lib{name}.a"


def libshred(architecture: Architecture) -> Path:
    return library(architecture, "shred", source("guest-userland/libshred"))
