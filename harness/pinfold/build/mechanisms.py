# SPDX-License-Identifier: MIT
"""Finds out whether a guest needs a mechanism that only pinfold's own patches give to Linux."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from pinfold.build.filesystem import is_archive
from pinfold.build.kernel import Kernel
from pinfold.spec import baseline
from pinfold.spec.point import Point

SHREDS, VIEWS, COMPARTMENTS = "shreds", "views", "compartments"

# Each library leaves this text in a program that is linked with it.
_SIGNS = {
    SHREDS: b"/dev/shreds\0",
    VIEWS: b"SMV_SHARE\0",
    COMPARTMENTS: b"salus_stand_in\0",
}


def _lack_of(mechanisms: Iterable[str]) -> str:
    return f"{' and '.join(mechanisms)} need pinfold's patches, which this kernel lacks"


def skip_reason(*mechanisms: str) -> str:
    return f"unsupported: {_lack_of(mechanisms)}"


def why_unsupported(point: Point, kernel: Kernel, files: Mapping[str, Path]) -> str | None:
    """`files` are the program and what it loads or starts, by their places in the guest."""
    if kernel.has_hooks:
        return None
    contents = [path.read_bytes() for place, path in files.items() if not is_archive(place)]
    needed = {name for name, sign in _SIGNS.items() if any(sign in each for each in contents)}
    # In these baselines, the libraries do without the kernel.
    if point.view_switch == "none":
        needed -= {VIEWS, COMPARTMENTS}
    if point.is_baseline_for(baseline.VIEWS):
        needed -= {VIEWS}
    advice = "`pinfold export-patches DIR` writes them for Linux 6.12"
    return f"{_lack_of(sorted(needed))}. {advice}" if needed else None
