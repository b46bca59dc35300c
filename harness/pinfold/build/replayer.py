# SPDX-License-Identifier: MIT
"""The program in models/replay."""

from pathlib import Path

from pinfold.build import cache, cmake
from pinfold.support.sources import source


def build_replayer() -> Path:
    files = cache.files_under(source("models")).items()
    used = {n: path for n, path in files if n.parts[0] == "replay" or n.match("policy/*.h")}
    whole = "-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON"
    return cmake.build("replayer", used, "replay", "replay", whole)
