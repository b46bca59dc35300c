# SPDX-License-Identifier: MIT
"""Answers about files and tools, remembered for one command and no longer.

A notebook runs many commands in one process, and its user edits files between them. So a plain
functools.cache is only for a function whose arguments hold all that its answer depends on.
"""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

_Arguments = ParamSpec("_Arguments")
_Answer = TypeVar("_Answer")

_clearers: list[Callable[[], None]] = []


def per_command(function: Callable[_Arguments, _Answer]) -> Callable[_Arguments, _Answer]:
    """Remember the function's answers until the next command begins."""
    cached = functools.cache(function)
    _clearers.append(cached.cache_clear)
    return cast("Callable[_Arguments, _Answer]", cached)


def begin_command() -> None:
    """Forget every answer. Each function of the Python API that runs something calls this first."""
    for clear in _clearers:
        clear()
