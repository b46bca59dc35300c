# SPDX-License-Identifier: MIT
"""Runs a stored sweep or point again, from the sources that its folder holds."""

import json
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pinfold.results.compare.summary import shortened
from pinfold.results.manifest import OUTLINES, SOURCES, TABLE, write_manifest
from pinfold.results.provenance import Provenance
from pinfold.results.record import MEASURED, Record, read_record
from pinfold.spec.experiment import Experiment, Value
from pinfold.spec.point import Point
from pinfold.support import console
from pinfold.support.errors import InputError
from pinfold.sweep.folder import ResultsFolder

# The parts of a record's provenance that can explain other counters.
_INPUTS = (
    *("pinfold", "qemu", "gem5", "models", "linux", "compiler", "firmware", "application"),
    *("processor", "native"),
)
_NO_COUNTS = {"per_core", "numbers"}
_TABLES = ("sha256", "profile", "packages")


@dataclass(frozen=True)
class Stored:
    """A sweep's folder, and the kernel tree to use in place of its author's."""

    folder: ResultsFolder
    kernel_tree: Path | None = None

    def __post_init__(self) -> None:
        self.folder.check_sources()

    def point(self, record: Record) -> Point:
        if not (options := record.provenance.point):
            raise InputError(f"{self.folder.path}: a record is damaged, and names no point")
        try:
            point = self._restored(options, record)
        except (TypeError, ValueError):
            problem = "a record is damaged, and its point cannot be read"
            raise InputError(f"{self.folder.path}: {problem}") from None
        # A record has the number of domains even if the user left it to the machine.
        has_all = point.domains == point.profile.architecture.free_domains
        by_default = has_all and not record.provenance.named_domains
        return point.model_copy(update={"domains": None}) if by_default else point

    def _restored(self, options: dict[str, Any], record: Record) -> Point:
        tree = options.get("kernel_tree")
        # Files from within the tree may have been copied, but the tree has not.
        own = {Path(tree): (self.kernel_tree or Path(tree)).resolve()} if tree else {}
        if tree and not own[Path(tree)].is_dir():
            raise InputError(
                f"there is no kernel tree {own[Path(tree)]}. Name a copy with --kernel-tree. "
                f"This one ran: {json.dumps(record.provenance.linux)}"
            )
        return Point.restore(options, lambda path: own.get(path) or self.folder.kept(path))

    def records(self) -> list[Record]:
        whole = (each for each in self.folder.points() if not each.name.startswith("."))
        found = list(filter(None, map(read_record, whole))) or self._outlines()
        if not found:
            raise InputError(f"{self.folder.path} holds no finished point")
        return found

    def _outlines(self) -> list[Record]:
        file = self.folder.path / OUTLINES
        lines = file.read_bytes().splitlines() if file.is_file() else []
        try:
            return [Record.model_validate_json(line) for line in lines if line.strip()]
        except ValidationError:
            raise InputError(f"{file}: is damaged") from None

    def write_trimmed(self, into: Path) -> None:
        """Write a copy without the points' counters and logs, which can still be run again."""

        def outline(record: Record) -> str:
            options = self.point(record).model_dump(exclude_defaults=True)
            stored = {name: record.provenance.point[name] for name in options}
            provenance = Provenance(point=stored, axes=record.provenance.axes)
            if "domains" in stored:
                provenance.named_domains = True
            short = Record(verdict=record.verdict, provenance=provenance)
            return short.model_dump_json(exclude_unset=True) + "\n"

        into.mkdir(parents=True, exist_ok=True)
        (into / OUTLINES).write_text("".join(map(outline, self.records())))
        shutil.copy(self.folder.path / TABLE, into)
        if self.folder.manifest.sources:
            shutil.copytree(self.folder.path / SOURCES, into / SOURCES, dirs_exist_ok=True)
        write_manifest(into, self.folder.manifest.model_copy(update={"layout": None}))

    def _labels(self, record: Record) -> dict[str, Value]:
        if record.provenance.axes is None:
            raise InputError(f"{self.folder.path}: a record is damaged, and names no axes")
        return record.provenance.axes

    def experiment(self, records: Sequence[Record]) -> Experiment:
        points = [(self._labels(record), self.point(record)) for record in records]
        return Experiment(None, self.folder.manifest.axes, points)


def other_inputs(before: Sequence[Record], after: Sequence[Record]) -> list[str]:
    """What went into the second runs that did not go into the first."""

    def changes(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
        for name in _INPUTS:
            if name in old and name in new and old[name] != new[name]:
                yield f"{name} was {json.dumps(old[name])}, and is {json.dumps(new[name])}"
        for name in old.keys() & _TABLES:
            first, second = old[name], new.get(name, {})
            if keys := sorted(key for key in first | second if first.get(key) != second.get(key)):
                yield f"{name} differs for {', '.join(keys)}"

    pairs = zip(before, after, strict=True)
    return sorted(
        {
            line
            for old, new in pairs
            for line in changes(old.provenance.model_dump(), new.provenance.model_dump())
        }
    )


def is_the_same(old: Record, new: Record) -> bool:
    """By the counters that the old one has."""

    def counters(record: Record) -> set[tuple[str, str, int]]:
        return {
            (name, metric, value)
            for name, region in record.regions.items()
            for metric, value in region.model_dump(exclude=_NO_COUNTS, exclude_unset=True).items()
        }

    return old.verdict is new.verdict and counters(old) <= counters(new)


def conclude(differences: Sequence[str], before: Sequence[Record], after: Sequence[Record]) -> None:
    for kind, lines in (("differs", differences), ("input", other_inputs(before, after))):
        for line in shortened(lines):
            console.out.print(console.printable(f"{kind}: {line}"))
    if any(record.timing == MEASURED for record in after):
        console.out.print("Measured cycles never repeat. pinfold compare tells how far they moved")
    outcome = "DO NOT MATCH" if differences else "match"
    which = f"all {len(after):,} points" if after[1:] else "the point"
    console.out.print(
        f"The verdicts and counters {outcome} the stored ones, with {which} run again"
    )
