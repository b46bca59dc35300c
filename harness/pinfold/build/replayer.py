# SPDX-License-Identifier: MIT
"""The program in models/replay."""

import shutil
from pathlib import Path

from pinfold.build import cache, worktree
from pinfold.build.steps import jobs, step, tool_version
from pinfold.support.sources import source


def build_replayer() -> Path:
    files = cache.files_under(source("models"))
    files = {
        name: path
        for name, path in files.items()
        if name.parts[0] == "replay" or name.match("policy/*.h")
    }
    base = cache.digest(tool_version("c++"), list(map(str, files)))

    def build(folder: Path) -> None:
        with cache.work_folder(f"replayer-{base}") as work:
            worktree.copy_changed(files, work)
            settings = ["-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON"]
            step(["cmake", "-GNinja", "-Sreplay", "-Bobjects", *settings], cwd=work)
            step(["ninja", jobs()], cwd=work / "objects", title="Building the replayer")
            shutil.copy(work / "objects/replay", folder)

    return cache.artefact("replayer", cache.digest(base, *files.values()), build) / "replay"
