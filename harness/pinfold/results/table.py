# SPDX-License-Identifier: MIT
"""A sweep's results.csv: its axes, then verdict and region, then counters and numbers."""

import csv
import io
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from pinfold.results.manifest import TABLE, find_manifest, point_folders
from pinfold.results.record import PROGRAM_REGION, Record, columns_of_remarks
from pinfold.spec.counters import CAUSES, METRICS, REMARKS
from pinfold.support import console, durable
from pinfold.support.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


_FIXED = ("verdict", *REMARKS, "region")
# A spreadsheet would run text that starts like a formula, so such text gets an apostrophe.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")

Results = Iterable[tuple[Mapping[str, object], Record]]


def as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def _columns(labels: list[str], names: Iterable[str]) -> dict[str, str]:
    """Return a column for each of the program's numbers. One whose name is taken gets a prefix."""
    taken, columns = {*labels, *REMARKS, *METRICS}, {}
    for name in names:
        column = name
        while column in taken or re.sub("[ -]", "_", column.lower()) in {*_FIXED, *METRICS}:
            column = f"metric.{column}"
        taken.add(column)
        columns[name] = column
    return columns


def text_of(axes: list[str], results: Results) -> str:
    results = list(results)
    labels = [*axes, "verdict", *columns_of_remarks([record for _, record in results]), "region"]
    regions = (region for _, record in results for region in record.regions.values())
    numbers = _columns(labels, dict.fromkeys(name for each in regions for name in each.numbers))
    # The causes stay last, since their sum shows whether the file was cut short.
    columns = [*labels, *METRICS[: -len(CAUSES)], *numbers.values(), *CAUSES]
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, extrasaction="ignore")
    writer.writerow({column: as_text(column) for column in columns})
    for point, record in results:
        rows = {
            name: {each: getattr(region, each) for each in METRICS}
            | {numbers[key]: value for key, value in region.numbers.items()}
            for name, region in record.regions.items()
        }
        for name, counts in (rows or {PROGRAM_REGION: {}}).items():
            row = {**counts, **record.remarks, **point}
            row |= {"verdict": record.verdict.value, "region": name}
            writer.writerow({column: as_text(value) for column, value in row.items()})
    return text.getvalue()


def write(folder: Path, axes: list[str], results: Results) -> None:
    with durable.replacing(folder / TABLE) as partial:
        partial.write_text(text_of(axes, results), "utf-8", newline="")


def axes_of(table: "pd.DataFrame") -> list[str]:
    return list(table.columns[: list(table.columns).index("verdict")])


def metrics_of(table: "pd.DataFrame") -> list[str]:
    return list(table.columns[list(table.columns).index("region") + 1 :])


def count_points(table: "pd.DataFrame") -> int:
    return len(table.drop_duplicates(axes_of(table) or "verdict"))


def unfinished(folder: Path, table: "pd.DataFrame") -> str | None:
    """Say so if the sweep has more points than `table`, which was loaded from its folder."""
    manifest, found = find_manifest(folder), count_points(table)
    if not manifest or not manifest.points or found >= manifest.points:
        return None
    return (
        f"{folder} is unfinished: it has {found:,} of its {manifest.points:,} points. "
        "Run the same sweep again to finish it"
    )


def _read(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: is not a regular file. Name a folder that a sweep wrote")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Name a folder that a sweep wrote") from None


def load(folder: str | os.PathLike[str]) -> "pd.DataFrame":
    """Return a sweep's table, with a row for each point and region.

    A failed point has NaN counters. If the file has lost rows or digits, the table is made again
    from the points' records, and without those this raises InputError.
    """
    # These import pandas, which is slow.
    from pinfold.results.table_records import disagreement, read_results, sample
    from pinfold.results.table_text import DamagedError, parse

    def of_records(results: Results) -> "pd.DataFrame":
        try:
            return parse(text_of(axes, results))
        except DamagedError as error:
            raise InputError(f"{folder}: a record is damaged. In its table, {error}") from None

    path = Path(folder) / TABLE
    data, manifest = _read(path), find_manifest(path.parent)
    axes, points = (manifest.axes, point_folders(path.parent)) if manifest else ([], [])
    try:
        table = parse(data.decode("utf-8-sig"), axes)
    except UnicodeDecodeError:
        damage = "is not UTF-8 text"
    except DamagedError as error:
        damage = str(error)
    else:
        # Somebody who has renamed an axis wants the table as it is.
        if not points or not set(axes) <= set(table.columns):
            return table
        # With fewer points than folders it has lost some, which a sample could miss.
        some = points if count_points(table) < len(points) else sample(points)
        recorded = of_records(read_results(some, axes))
        if not (lost := disagreement(table, recorded, axes)):
            return table
        damage = lost

    results = list(read_results(points, axes))
    rows = sum(len(record.regions) or 1 for _, record in results)
    all_there = manifest and len(results) == manifest.points
    if not results or not (all_there or rows >= len(data.strip().splitlines()) - 1):
        raise InputError(
            f"{path}: {damage}. The folder lacks the records to make it again, so restore the "
            "file as pinfold wrote it, or run the sweep again"
        )
    console.err.print(console.printable(f"warning: {path}: {damage}. Reading the records instead"))
    return of_records(results)
