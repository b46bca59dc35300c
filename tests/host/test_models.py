# SPDX-License-Identifier: MIT
"""Builds and runs the GoogleTest suites under the address and undefined-behaviour sanitizers."""

import re

from pinfold.build import cache, worktree
from pinfold.build.steps import jobs, step
from pinfold.support.sources import source


def test_googletest_suites():
    models = source("models")
    files = {path.relative_to(models): path for path in models.rglob("*") if path.is_file()}
    flags = "-O1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"

    with cache.work_folder(f"model-tests-{cache.digest(sorted(map(str, files)))}") as work:
        worktree.copy_changed(files, work)
        step(["cmake", "-GNinja", "-Bobjects", f"-DCMAKE_CXX_FLAGS={flags}"], cwd=work)
        step(["ninja", "-Cobjects", jobs()], cwd=work)
        output = step([work / "objects/model_tests", "--gtest_brief=1"])

    assert int(re.search(r"PASSED +\] (\d+) tests", output)[1]) > 0
