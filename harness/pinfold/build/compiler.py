# SPDX-License-Identifier: MIT
"""How guest programs are compiled."""

from pathlib import Path

from pinfold.build import cache
from pinfold.build.steps import tool_version
from pinfold.sources import source
from pinfold.spec.architecture import Architecture

_FLAGS = ["-O2", "-pthread"]
# For the project's code, and not for users'.
OWN_FLAGS = ["-D_GNU_SOURCE", "-Wall", "-Wextra", "-Wno-unused-parameter", "-Werror"]


def includes() -> list[Path]:
    return [source("guest-userland/include"), source("guest-kernel/uapi")]


def cc(architecture: Architecture, *arguments: str | Path) -> list[str | Path]:
    return [architecture.cc, *_FLAGS, *(f"-I{folder}" for folder in includes()), *arguments]


def key_for(architecture: Architecture, *inputs: object) -> str:
    """Of something that cc() makes from `inputs`."""
    return cache.digest(tool_version(architecture.cc), _FLAGS, OWN_FLAGS, *includes(), *inputs)
