# SPDX-License-Identifier: MIT
"""Runs programs on the host itself, and takes steady times from a noisy machine."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from pinfold.support import host, processes
from pinfold.support.errors import SetupError

# Nanoseconds, by the name under which a program printed them.
Times = Mapping[str, float]

_TIMEOUT_SECONDS = 600


def why_unsupported() -> str | None:
    """Return the reason why the models cannot be compared with this host, if there is one."""
    return None if host.has_keys() else "this host is no x86 with protection keys"


def run(command: Sequence[str], name: str, cwd: Path | None = None) -> str:
    """Return what the command printed. `name` stands for it in an error."""
    lines: list[str] = []
    if processes.run(command, lines.append, cwd=cwd, timeout=_TIMEOUT_SECONDS).status:
        raise SetupError(f"{name} failed on this host: {''.join(lines[-3:]).strip()}")
    return "".join(lines)


def least(rounds: Sequence[Times]) -> dict[str, float]:
    """Return the least time of each name. Whatever else the machine does can only add time."""
    names = dict.fromkeys(name for each in rounds for name in each)
    return {name: min(each.get(name, math.inf) for each in rounds) for name in names}


def noise(rounds: Sequence[Times], figure: Callable[[Sequence[Times]], float]) -> float:
    """Return how far the two halves of the rounds disagree on a figure, as a share of it."""
    middle = len(rounds) // 2
    early, late, whole = figure(rounds[:middle]), figure(rounds[middle:]), figure(rounds)
    return abs((early - late) / whole) if whole and math.isfinite(early - late) else math.inf
