# SPDX-License-Identifier: MIT
"""Joins the tables of several sweeps into one, in which the folder is an axis."""

import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from pinfold.results.table import axes_of, metrics_of
from pinfold.selection.axes import SEED
from pinfold.spec.figures import FOLDER
from pinfold.support.console import printable
from pinfold.support.errors import InputError

# The value of an axis in a folder whose sweep did not have that axis.
FIXED = "fixed"


def _names(folders: Sequence[Path]) -> list[str]:
    """Return the paths without the start and the end that all of them share."""
    paths = [Path(os.path.abspath(folder)).parts for folder in folders]
    if twice := [f for f, path in zip(folders, paths, strict=True) if paths.count(path) > 1]:
        raise InputError(f"{twice[0]} is named twice")
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while min(map(len, paths)) > 1 and len({path[end] for path in paths}) == 1:
            paths = [path[rest] for path in paths]
    return [printable("/".join(path)) for path in paths]


def joined(folders: Sequence[Path], tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    if len(tables) == 1:
        return tables[0]
    axes = list(dict.fromkeys(axis for table in tables for axis in axes_of(table)))
    metrics = list(dict.fromkeys(name for table in tables for name in metrics_of(table)))
    if taken := [name for name in (FOLDER, *metrics) if name in axes]:
        raise InputError(f"these folders cannot be joined, since one has an axis called {taken[0]}")
    # A point that names no seed has the first.
    filled = [
        table.assign(
            **{axis: 1 if axis == SEED else FIXED for axis in axes if axis not in table},
            **{FOLDER: name},
        )
        for name, table in zip(_names(folders), tables, strict=True)
    ]
    table = pd.concat(filled, ignore_index=True)
    # An axis may be numbers in one folder and names in another.
    mixed = {axis: str for axis in axes if table[axis].dtype == object}
    metrics = [name for name in metrics if name != FOLDER]
    return table.astype(mixed)[[FOLDER, *axes, "verdict", "region", *metrics]]
