# SPDX-License-Identifier: MIT
"""One HTML page about a sweep, which needs no other file, no network and no script."""

from base64 import b64encode
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from pinfold.explain.files import FLAME_GRAPH
from pinfold.report.evidence import Evidence, distinct
from pinfold.report.figures import pictures
from pinfold.results import file_kinds, outputs
from pinfold.results.manifest import TABLE, find_manifest
from pinfold.results.record import Verdict
from pinfold.results.table import axes_of, load, metrics_of
from pinfold.selection import is_numeric
from pinfold.support.console import printable
from pinfold.support.errors import InputError
from pinfold.sweep.folder import ResultsFolder
from pinfold.tables.digits import in_full

MAX_ROWS = 500
MAX_FLAME_GRAPHS = 30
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


def _flame_graphs(folder: Path) -> dict[str, str]:
    """Return in base 64 those that pinfold explain has written in the folder, or one level down."""
    files = sorted(
        [*folder.glob("flame*.svg"), *folder.glob("*/flame*.svg")], key=lambda f: (f.parent, f.stem)
    )
    ours = [
        f
        for f in files
        if outputs.is_ours(f, FLAME_GRAPH) and f.resolve().is_relative_to(folder.resolve())
    ]
    return {
        str(f.relative_to(folder)): b64encode(f.read_bytes()).decode()
        for f in ours[:MAX_FLAME_GRAPHS]
    }


def _render(template: str, folder: Path, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pinfold.report", "."),
        autoescape=True,
        finalize=lambda value: value if hasattr(value, "__html__") else _shown(value),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    shared = {"name": folder.resolve().name, "flames": _flame_graphs(folder)}
    return environment.get_template(template).render(**shared, **values)


def page(folder: Path) -> str:
    if not (folder / TABLE).exists() and _flame_graphs(folder):
        return _render("explanation.html", folder)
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

    return _render(
        "page.html",
        folder,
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
