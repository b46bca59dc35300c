# SPDX-License-Identifier: MIT
"""A simulation testbed for in-process memory isolation."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pinfold.lab.replay import replay
    from pinfold.results.table import load
    from pinfold.sweep.api import run_sweep

__all__ = ["load", "replay", "run_sweep"]

# Imported when they are first used, since a build starts shred-cc for every file.
_HOMES = {"load": "results.table", "replay": "lab.replay", "run_sweep": "sweep.api"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'pinfold' has no attribute {name!r}")
    return getattr(import_module(f"pinfold.{_HOMES[name]}"), name)
