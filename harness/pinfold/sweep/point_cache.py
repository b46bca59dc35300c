# SPDX-License-Identifier: MIT
"""Finished points: a folder each, with a record and logs, and a cache of them by content."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache as once
from functools import cached_property
from importlib.resources import files
from pathlib import Path

from pinfold.backends.dispatch import run_guest
from pinfold.boot.guest import Guest
from pinfold.build import cache
from pinfold.results import kept, outputs
from pinfold.results.manifest import LOGS, RECORD
from pinfold.results.provenance import Provenance
from pinfold.results.record import MEASURED, Record, Verdict, read_record
from pinfold.spec.experiment import Value
from pinfold.support import durable
from pinfold.support.cache_root import cache_root

# What stands between a guest and its record.
_HARNESS = (
    *("backends/**/*.py", "mechanisms/*.py", "boot/initramfs.py"),
    *("results/record.py", "results/channel.py", "spec/architecture.py", "spec/processor.py"),
    "tree/models/processors.toml",
    *("guest/filesystem.py", "guest/cpio.py", "guest/standard_files.py", "results/kept.py"),
)


@once
def _harness() -> str:
    package = Path(str(files("pinfold")))
    return cache.digest(*(file for pattern in _HARNESS for file in sorted(package.glob(pattern))))


def wall_seconds(record: Record) -> float | None:
    """Return how long its run took, or None if the record does not say."""
    return record.provenance.host.wall_seconds if record.provenance.host else None


def _would_repeat(record: Record) -> bool:
    """Whether the guest decided the verdict, and not the host."""
    if record.timing == MEASURED:
        return False
    ended = record.verdict is Verdict.FAIL and record.exit_code is not None
    return ended or record.verdict in (Verdict.PASS, Verdict.PANIC, Verdict.LEAK)


def _cached(key: str) -> Path:
    return cache_root() / "points" / key[:2] / key


def _copy(folder: Path, to: Path) -> None:
    """copytree would hide that the disk is full in a list of errors."""
    to.mkdir()
    for file in filter(Path.is_file, (folder / name for name in (*LOGS, RECORD))):
        shutil.copyfile(file, to / file.name)
    kept.copy(folder, to)


def _remember(folder: Path, key: str) -> None:
    try:
        with durable.replacing(_cached(key)) as partial:
            _copy(folder, partial)
    except OSError as error:
        # Else another sweep has just put the same point there.
        if error.errno != errno.ENOTEMPTY:
            raise


def retire(folder: Path, record: Record | None) -> None:
    """Removes a point from a sweep's folder, once the cache has it."""
    key = str(record and record.provenance.key)
    usable = record and _would_repeat(record) and len(key) == cache.DIGITS and key.isalnum()
    if usable and record and kept.are_whole(folder, record.kept) and not read_record(_cached(key)):
        _remember(folder, key)
    outputs.remove_point(folder)


@contextmanager
def _filling(folder: Path) -> Iterator[Path]:
    """Yield a path at which to make a point's folder, whose record then appears last."""
    if not os.path.lexists(folder):
        with durable.replacing(folder) as partial:
            yield partial
        return
    # Somebody keeps files of their own in it.
    with tempfile.TemporaryDirectory(prefix="pinfold-") as scratch:
        yield (made := Path(scratch, "point"))
        kept.check_replaceable(folder, (), will_write=bool(kept.ours(made)))
        kept.remove(folder)
        kept.copy(made, folder)
        for file in filter(Path.is_file, (made / name for name in (*LOGS, RECORD))):
            with durable.replacing(folder / file.name) as partial:
                shutil.copyfile(file, partial)


@dataclass(frozen=True)
class Task:
    """One point of a sweep. It can be pickled, and done on another machine."""

    labels: dict[str, Value]
    guest: Guest
    folder: Path

    @cached_property
    def key(self) -> str:
        return cache.digest(self.guest.identity(), _harness())

    def _stamped(self, record: Record) -> Record:
        provenance = record.provenance.updated(axes=self.labels, key=self.key)
        logs = str(Path(*self.folder.parts[-2:]))
        return record.model_copy(update={"provenance": provenance, "logs": logs})

    def adopt(self, record: Record | None) -> Record | None:
        """An earlier run's record as this point's, if a new run would give the same."""
        if not record or record.provenance.key != self.key or not _would_repeat(record):
            return None
        if (seconds := wall_seconds(record)) is None or seconds > self.guest.point.timeout:
            return None
        # The same content may have come from other paths.
        provenance = record.provenance.updated(**self.guest.provenance().model_dump())
        return self._stamped(record.model_copy(update={"provenance": provenance}))

    def cached(self) -> Record | None:
        return self.adopt(read_record(_cached(self.key)))

    def restore(self) -> Record | None:
        """Fills the folder from the cache, if it can."""
        if record := self.cached():
            try:
                with _filling(self.folder) as partial:
                    _copy(_cached(self.key), partial)
                    _write(record, partial)
            except FileNotFoundError:
                # Another sweep is replacing the entry.
                return None
        return record

    def run(self) -> Record:
        with _filling(self.folder) as partial:
            record = self._stamped(run_guest(self.guest, partial))
            _write(record, partial)
        if _would_repeat(record):
            _remember(self.folder, self.key)
        return record

    def give_up(self, reason: str) -> Record:
        """For a point that something outside the guest kept from running."""
        provenance = Provenance(point=self.guest.point.model_dump())
        record = self._stamped(Record(verdict=Verdict.ERROR, reason=reason, provenance=provenance))
        with _filling(self.folder) as partial:
            partial.mkdir()
            _write(record, partial)
        return record


def _write(record: Record, folder: Path) -> None:
    (folder / RECORD).write_text(record.model_dump_json(indent=1), "utf-8")
