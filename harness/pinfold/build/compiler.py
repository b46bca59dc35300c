# SPDX-License-Identifier: MIT
"""How guest programs are compiled."""

import shutil
from pathlib import Path

from pinfold.build import cache
from pinfold.build.steps import step, tool_version
from pinfold.spec.architecture import Architecture
from pinfold.support import packages
from pinfold.support.errors import SetupError
from pinfold.support.memo import per_command
from pinfold.support.sources import source

_FLAGS = ["-O2", "-pthread"]
# For the project's code, and not for users'.
WARNINGS = ["-Wall", "-Wextra", "-Wno-unused-parameter", "-Werror"]
OWN_FLAGS = ["-D_GNU_SOURCE", *WARNINGS]


def includes() -> list[Path]:
    return [source("guest-userland/include"), source("guest-kernel/uapi")]


def arch_folder(architecture: Architecture) -> Path:
    """Return the folder of the project's own code that is for this architecture alone."""
    return source(f"guest-userland/arch/{architecture.name}")


def cc(architecture: Architecture, *arguments: str | Path) -> list[str | Path]:
    return [architecture.cc, *_FLAGS, *(f"-I{folder}" for folder in includes()), *arguments]


def require_toolchain(architecture: Architecture) -> None:
    """Say how to install what only this architecture needs, if it is missing."""
    if not shutil.which(architecture.cc) and (names := packages.missing(architecture.name)):
        raise SetupError(
            f"{architecture.name} needs a toolchain, which is not installed. "
            f"Run: {packages.install_command(names)}"
        )


def lack_of_cxx(architecture: Architecture, program: Path) -> SetupError:
    package = f"g++-{architecture.toolchain.rstrip('-').replace('_', '-')}"
    return SetupError(
        f"{program} needs a C++ compiler for the guest. Run: sudo apt-get install {package}"
    )


def cxx(architecture: Architecture, program: Path) -> str:
    if not shutil.which(name := f"{architecture.toolchain}g++"):
        raise lack_of_cxx(architecture, program)
    return name


@per_command
def c_library(architecture: Architecture) -> Path:
    """Return the static C library, which Debian updates apart from the compiler."""
    return Path(step([architecture.cc, "-print-file-name=libc.a"]).strip())


def key_for(architecture: Architecture, *inputs: object) -> str:
    """Of something that cc() makes from `inputs`."""
    return cache.digest(tool_version(architecture.cc), _FLAGS, OWN_FLAGS, *includes(), *inputs)
