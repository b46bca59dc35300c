# SPDX-License-Identifier: MIT
"""The names of a sweep's own files, and its sweep.json, which says that a sweep wrote them."""

import json
import os
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from pinfold.support import durable
from pinfold.support.errors import InputError

FORMAT = 2
MANIFEST = "sweep.json"
TABLE = "results.csv"
POINTS = "points"
# In a trimmed folder, in place of the points: a line for each, with only its options.
OUTLINES = "points.jsonl"
SOURCES = "sweep-sources"
LOCK = ".sweep.lock"
SWEEP_FILES = (MANIFEST, TABLE, POINTS, SOURCES, LOCK)
REPORT = "report.html"
# These are in each point's folder.
RECORD = "record.json"
SIMULATOR_LOG = "simulator.log"
LOGS = ("stderr", "stdout", "kernel.log", SIMULATOR_LOG)

_POINT = re.compile(r"\d+(_[\w=.-]+)?", re.ASCII)


class Layout(BaseModel):
    """What a build can see of the author's files, and plain copies of them would lose."""

    # The folder for which SOURCES stands in the Makefiles. A rerun's folder has the first author's.
    root: str
    home: str
    # When each file was last edited, in nanoseconds, and where each symbolic link led.
    times: dict[str, Annotated[int, Field(gt=-(2**63), lt=2**63)]]
    links: dict[str, str]


class Manifest(BaseModel):
    format: int = FORMAT
    axes: list[str]
    # The file's text. None if a program made the experiment.
    experiment: str | None = None
    # How many the sweep has, finished or not.
    points: int | None = None
    # The folder on the author's machine for which SOURCES stands.
    root: str | None = None
    # The SHA-256 of each file under SOURCES.
    sources: dict[str, str] = {}
    layout: Layout | None = None
    # The distinct values of some of the records' provenance.
    versions: dict[str, list[Any]] = {}


def _inside(name: str) -> bool:
    return not Path(name).is_absolute() and ".." not in Path(name).parts and "\0" not in name


def read_manifest(folder: Path) -> Manifest:
    file = folder / MANIFEST
    if not file.is_file():
        raise InputError(f"{file}: there is no such file. Name a folder that a sweep wrote")
    try:
        found = Manifest.model_validate(json.loads(file.read_bytes()))
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from None
    except ValidationError as invalid:
        first = invalid.errors()[0]
        problem = ": ".join(map(str, [*first["loc"][:1], first["msg"]]))
        raise InputError(f"{file}: is damaged, or no sweep wrote it ({problem})") from None
    except (ValueError, RecursionError):
        raise InputError(f"{file}: is damaged, or no sweep wrote it (it is not JSON)") from None
    if found.format != FORMAT:
        raise InputError(
            f"{file}: has format {found.format}, and this release reads format {FORMAT}"
        )
    if outside := [name for name in found.sources if not _inside(name)]:
        raise InputError(f"{file}: the source {outside[0]!r} is outside the folder")
    return found


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """Pydantic's own JSON would garble the name of a source that is not in UTF-8."""
    with durable.replacing(folder / MANIFEST) as partial:
        partial.write_text(json.dumps(manifest.model_dump(), indent=1), "ascii")


def find_manifest(folder: Path) -> Manifest | None:
    """Return None if there is none, as for a table that was published alone."""
    return read_manifest(folder) if os.path.lexists(folder / MANIFEST) else None


def point_folders(folder: Path) -> list[Path]:
    """Return the folders of a sweep's points in order, and nothing else that lies among them."""
    if not (points := folder / POINTS).is_dir():
        return []
    with os.scandir(points) as entries:
        names = [each.name for each in entries if each.is_dir(follow_symlinks=False)]
    return [points / name for name in sorted(filter(_POINT.fullmatch, names))]
