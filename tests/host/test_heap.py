# SPDX-License-Identifier: MIT
"""The allocator of a pool's small blocks, on the host and under the sanitizers."""

from pathlib import Path

from pinfold.build.compiler import WARNINGS
from pinfold.build.steps import step
from pinfold.support.sources import source


def test_blocks_never_overlap_and_only_live_ones_can_be_freed(tmp_path):
    folders = [f"-I{source(each)}" for each in ("guest-userland/libshred", "guest-kernel/uapi")]
    flags = ["-O2", "-pthread", "-fsanitize=undefined", "-fno-sanitize-recover=all", *WARNINGS]
    program = Path(__file__).parents[1] / "fixtures/programs/heap_stress.c"

    step(["cc", *flags, *folders, program, "-o", tmp_path / "stress"])
    assert step([tmp_path / "stress"]) == "done\n"
