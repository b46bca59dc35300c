# SPDX-License-Identifier: MIT
"""What only the points' folders know: why each failed, warnings, and what went into them."""

import os
import random
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic_core import from_json

from pinfold.results.manifest import LOGS, POINTS, RECORD
from pinfold.results.record import Record, Verdict, read_record
from pinfold.spec.experiment import describe
from pinfold.sweep.folder import ResultsFolder

MAX_RECORDS = 500
MAX_FAILURES = 50
TAIL_LINES = 30
TAIL_BYTES = 3000
# These differ from point to point by their nature.
_OWN = ("axes", "key", "host")


@dataclass(frozen=True)
class Log:
    name: str
    tail: str
    whole: bool


@dataclass(frozen=True)
class Failure:
    point: str
    verdict: str
    # None if the folder does not hold it.
    record: Record | None
    logs: list[Log]
    rerun: str


class Evidence:
    """Reads a bounded number of files, whatever the size of the sweep."""

    def __init__(self, place: ResultsFolder, points: pd.DataFrame) -> None:
        """`points` has the axes and the verdict of each."""
        self.place, self.points = place, points
        self.names = [folder.name for folder in place.points()]

    def _own(self, *names: str) -> Path | None:
        """A link in somebody else's results must not put the reader's files on the page."""
        file = self.place.path.joinpath(*names)
        inside = os.path.isfile(file) and file.resolve().is_relative_to(self.place.path.resolve())
        return file if inside else None

    def _record(self, name: str) -> Record | None:
        file = self._own(POINTS, name, RECORD)
        return read_record(file.parent) if file else None

    def _logs(self, name: str) -> Iterator[Log]:
        for log in LOGS:
            if (file := self._own(POINTS, name, log)) and (size := file.stat().st_size):
                with file.open("rb") as opened:
                    opened.seek(max(0, size - TAIL_BYTES))
                    lines = opened.read(TAIL_BYTES).splitlines()
                tail = b"\n".join(lines[-TAIL_LINES:]).decode(errors="replace")
                yield Log(log, tail, size <= TAIL_BYTES and len(lines) <= TAIL_LINES)

    def _name(self, position: int, description: str) -> str | None:
        if len(self.names) == len(self.points):
            return self.names[position]
        # The table of a killed sweep lags behind its folders.
        slug = self.place.point(0, 1, description).name.partition("_")[2]
        alike = [name for name in self.names if name.partition("_")[2] == slug]
        return alike[0] if len(alike) == 1 else None

    def failures(self) -> Iterator[Failure]:
        """The verdicts take turns, so that a thousand timeouts cannot hide one leak."""
        failed = self.points[self.points["verdict"] != Verdict.PASS]
        turns = failed.groupby("verdict").cumcount().sort_values(kind="stable")
        shown = failed.loc[sorted(turns.index[:MAX_FAILURES])]
        for position, row in zip(shown.index, shown.to_dict("records"), strict=True):
            verdict = row.pop("verdict")
            point = describe({str(axis): value for axis, value in row.items()})
            name = self._name(position, point)
            record = self._record(name) if name else None
            if name and record and record.verdict == verdict:
                rerun = shlex.join(["pinfold", "rerun", str(self.place.path / POINTS / name)])
                yield Failure(point, verdict, record, list(self._logs(name)), rerun)
            else:
                yield Failure(point, verdict, None, [], "")

    def sample(self) -> Iterator[tuple[str, Record]]:
        """At random, since a fixed stride could meet just one value of an axis."""
        chosen = random.Random(0).sample(self.names, min(len(self.names), MAX_RECORDS))
        return ((name, record) for name in sorted(chosen) if (record := self._record(name)))

    def shared(self) -> list[dict[str, Any]]:
        """The reference results keep this in place of records: one, or one for each machine."""
        file = self._own("provenance.json")
        try:
            found = from_json(file.read_bytes()) if file else {}
        except (OSError, ValueError):
            return []
        entries = [found] if not isinstance(found, dict) or "pinfold" in found else found.values()
        return [entry for entry in entries if isinstance(entry, dict)]


def _flat(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flat(f"{name} {key}".strip(), inner)
    elif value not in (None, [], ""):
        yield name, " ".join(map(str, value)) if isinstance(value, list) else str(value)


def distinct(provenances: Iterable[dict[str, Any]]) -> dict[str, dict[str, list[str]]]:
    """Each field's values, the commonest first, under "point", "profile" or "build"."""
    found: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for provenance in provenances:
        for key, value in provenance.items():
            if key not in _OWN:
                group = {"point": key, "profile": key, "estimates": "profile"}.get(key, "build")
                for name, text in _flat("" if key == group else key, value):
                    found[group][name][text] += 1
    return {
        group: {name: [text for text, _ in texts.most_common()] for name, texts in fields.items()}
        for group, fields in found.items()
    }
