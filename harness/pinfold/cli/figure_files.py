# SPDX-License-Identifier: MIT
"""Writes the files of `plot` and `table`: one that options describe, or an experiment's."""

import tomllib
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from pinfold.results import file_kinds, outputs
from pinfold.results.manifest import MANIFEST, TABLE, find_manifest
from pinfold.results.table import load, metrics_of, unfinished
from pinfold.selection import Request, one_of, select
from pinfold.selection.folders import joined
from pinfold.spec.figures import TABLE_TYPES, FigureOptions, figures_in
from pinfold.spec.typos import read_typed_toml
from pinfold.support import console
from pinfold.support.errors import InputError
from pinfold.tables import export


def load_all(folders: Sequence[Path]) -> pd.DataFrame:
    tables = [load(folder) for folder in folders]
    for problem in filter(None, map(unfinished, folders, tables)):
        console.err.print(f"warning: {problem}")
    return joined(folders, tables)


def write(folders: Sequence[Path], table: pd.DataFrame, options: FigureOptions, file: Path) -> None:
    """The file's suffix says whether it is a figure or a table."""
    metrics = metrics_of(table)
    kind = outputs.by_suffix(file, file_kinds.FIGURES | file_kinds.tables(metrics))
    outputs.check_file(file, kind, [folder / TABLE for folder in folders])
    selection = select(table, Request.of(options))
    if selection.left_out:
        console.err.print(selection.left_out)
    if file.suffix.lower() in TABLE_TYPES:
        export.save(selection, file, metrics)
        console.err.print(f"The table: {file}")
    else:
        # Matplotlib takes a moment to import.
        from pinfold.plot import save

        save(selection, file, **options.model_dump(include={"log", "kind", "width", "own_scales"}))
        console.err.print(f"The figure: {file}")


def _figures(folder: Path, experiment: Path | None) -> dict[str, FigureOptions]:
    if experiment:
        return figures_in(read_typed_toml(experiment), experiment)
    manifest = find_manifest(folder)
    text = (manifest and manifest.experiment) or ""
    try:
        return figures_in(tomllib.loads(text.removeprefix("\ufeff")), folder / MANIFEST)
    except (tomllib.TOMLDecodeError, RecursionError):
        raise InputError(f"{folder / MANIFEST}: its experiment is not TOML") from None


def redraw(
    folders: Sequence[Path], experiment: Path | None, names: Sequence[str], into: Path
) -> None:
    """Write an experiment's figures, or those named. One that fails does not stop the others."""
    table, figures = load_all(folders), _figures(folders[0], experiment)
    if not figures:
        raise InputError(
            f"{experiment or f'the experiment of {folders[0]}'} has no [figures.NAME]. Describe a "
            "figure with --x AXIS and -o FILE, or name an edited experiment with --experiment"
        )
    outputs.check_folder(into)
    failed = []
    for name in [one_of("figure", each, figures) for each in names] or figures:
        try:
            for file in figures[name].output:
                write(folders, table, figures[name], into / file)
        except InputError as error:
            failed.append(console.printable(f"figures.{name}: {error}"))
    if failed:
        raise InputError("\n".join(failed))
