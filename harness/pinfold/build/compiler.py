# SPDX-License-Identifier: MIT
"""How guest programs are compiled."""

import os
import re
from pathlib import Path

from pinfold.build import cache
from pinfold.build.steps import tool_version
from pinfold.sources import source
from pinfold.spec.architecture import Architecture

_FLAGS = ["-O2", "-pthread"]
# For the project's code, and not for users'.
WARNINGS = ["-Wall", "-Wextra", "-Wno-unused-parameter", "-Werror"]
OWN_FLAGS = ["-D_GNU_SOURCE", *WARNINGS]


def includes() -> list[Path]:
    return [source("guest-userland/include"), source("guest-kernel/uapi")]


def cc(architecture: Architecture, *arguments: str | Path) -> list[str | Path]:
    return [architecture.cc, *_FLAGS, *(f"-I{folder}" for folder in includes()), *arguments]


def users_dependencies(rule: str, folder: Path) -> list[Path]:
    """The files in what -MM printed in that folder, without pinfold's own headers."""
    words = re.findall(r"(?:\\[ #]|\S)+", rule.replace("\\\n", " ").partition(": ")[2])
    names = (re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words)
    paths = [Path(os.path.normpath(folder / name)) for name in names]
    ours = [*includes(), source("models/policy")]
    return paths[:1] + [path for path in paths[1:] if not any(map(path.is_relative_to, ours))]


def key_for(architecture: Architecture, *inputs: object) -> str:
    """Of something that cc() makes from `inputs`."""
    return cache.digest(tool_version(architecture.cc), _FLAGS, OWN_FLAGS, *includes(), *inputs)
