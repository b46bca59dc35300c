# SPDX-License-Identifier: MIT
"""One HTML page about a sweep, which needs no other file, no network and no script."""

from collections import defaultdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from pinfold.report.evidence import Evidence, distinct
from pinfold.report.figures import pictures
from pinfold.results import file_kinds, outputs
from pinfold.results.manifest import find_manifest
from pinfold.results.record import Verdict
from pinfold.results.table import axes_of, load, metrics_of
from pinfold.selection import is_numeric
from pinfold.support.console import printable
from pinfold.support.errors import InputError
from pinfold.sweep.folder import ResultsFolder
from pinfold.tables.digits import in_full

MAX_ROWS = 500
# Of any one text.
MAX_CHARACTERS = 20_000


def _shown(value: object) -> str:
    """Applied to all that the page prints, before it is escaped."""
    text = f"{value:,}" if isinstance(value, int) else str(value)
    if len(text) > MAX_CHARACTERS:
        text = f"{text[:MAX_CHARACTERS]} … and {len(text) - MAX_CHARACTERS:,} more characters"
    return "\n".join(map(printable, text.replace("\r\n", "\n").split("\n")))


def _table(table: pd.DataFrame) -> dict[str, Any]:
    metrics = metrics_of(table)
    empty = [name for name in metrics if table[name].isna().all()]
    head = table.head(MAX_ROWS).drop(columns=empty)
    rows = [
        [
            str(value) if name not in metrics else "" if pd.isna(value) else f"{in_full(value):,}"
            for name, value in row.items()
        ]
        for row in head.to_dict("records")
    ]
    numeric = {name: is_numeric(head[name]) for name in head.columns}
    return {"columns": numeric, "rows": rows, "total": len(table)}


def _records(evidence: Evidence) -> dict[str, Any]:
    warnings: dict[str, list[str]] = defaultdict(list)
    provenances = []
    for name, record in evidence.sample():
        provenances.append(record.provenance.model_dump())
        for warning in record.warnings:
            warnings[warning].append(name)
    return {
        "read": len(provenances),
        "stored": len(evidence.names),
        "warnings": warnings,
        "provenance": distinct(provenances or evidence.shared()),
    }


def page(folder: Path) -> str:
    # In a command, a name that starts with a dash would pass for an option.
    folder = folder.absolute() if str(folder).startswith("-") else folder
    table, place = load(folder), ResultsFolder(folder)
    manifest = find_manifest(folder)
    axes = axes_of(table)
    points = table.drop_duplicates(axes or "verdict")[[*axes, "verdict"]].reset_index(drop=True)
    evidence = Evidence(place, points)
    overview, breakdowns = pictures(table, folder)
    records = _records(evidence)
    # The manifest has the versions of all points, and the records have more about some.
    versions, sources = (manifest.versions, manifest.sources) if manifest else ({}, {})
    complete = distinct({key: each} for key, values in versions.items() for each in values)

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pinfold.report", "."),
        autoescape=True,
        finalize=lambda value: value if hasattr(value, "__html__") else _shown(value),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        name=folder.resolve().name,
        version=version("pinfold"),
        manifest=manifest,
        points=len(points),
        verdicts=points["verdict"].value_counts().to_dict(),
        failed=int((points["verdict"] != Verdict.PASS).sum()),
        axes={axis: [str(value) for value in points[axis].unique()] for axis in axes},
        overview=overview,
        breakdowns=breakdowns,
        failures=list(evidence.failures()),
        table=_table(table),
        records=records,
        build=records["provenance"].get("build", {}) | complete.get("build", {}),
        sources={name: [sha256] for name, sha256 in sources.items()},
    )


def write(folder: Path, file: Path) -> None:
    if file.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{file}: a report's name must end in .html")
    outputs.check_file(file, file_kinds.REPORT)
    outputs.write_text(file, file_kinds.REPORT, page(folder))
