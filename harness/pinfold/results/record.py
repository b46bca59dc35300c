# SPDX-License-Identifier: MIT
"""What one run found. docs/reference/results.md describes the format."""

from collections.abc import Collection, Sequence
from enum import StrEnum
from pathlib import Path

from pydantic import BaseModel, Field

from pinfold.results.leak import Leak
from pinfold.results.manifest import RECORD
from pinfold.results.provenance import Provenance
from pinfold.spec.accesses import Accesses
from pinfold.spec.counters import ENFORCEMENT, PRIVACY, TIMING, Counters
from pinfold.spec.options.shreds import DRIVER

FORMAT = 1
PROGRAM_REGION = "program"
MEASURED = "measured"


def default_region(names: Collection[str]) -> str:
    """The program's own region, if it has exactly one."""
    own = [name for name in names if name != PROGRAM_REGION]
    return own[0] if len(own) == 1 else PROGRAM_REGION


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    TIMEOUT = "timeout"
    PANIC = "panic"
    LEAK = "leak"
    UNSUPPORTED = "unsupported"
    ERROR = "error"

    @property
    def exit_status(self) -> int:
        return {Verdict.PASS: 0, Verdict.UNSUPPORTED: 3, Verdict.ERROR: 3}.get(self, 1)


class Region(Counters):
    per_core: list[Counters]
    # Its seconds, and the program's own numbers, by the names of their columns.
    numbers: dict[str, float] = Field(default_factory=dict)


class Record(BaseModel):
    format: int = FORMAT
    verdict: Verdict
    # Why it did not pass.
    reason: str = ""
    # As a shell gives it, so 128 plus the number of a fatal signal. None if it did not end.
    exit_code: int | None = None
    stdout: str = ""
    stderr: str = ""
    # Empty unless it passed.
    regions: dict[str, Region] = {}
    # The first for each core and page, up to 16.
    leaks: list[Leak] = []
    # The mechanism behind <shred.h>, and after a comma whatever sets this run apart.
    enforced_by: str = DRIVER
    # MEASURED if it ran on the host. Another run would then give other cycles.
    timing: str = ""
    # Which of "main", "heaps" and "stacks" other views could not reach. None without views.
    private: list[str] | None = None
    # What the multi-variant monitor logged. None without it.
    accesses: Accesses | None = None
    warnings: list[str] = []
    # The folder that holds the raw logs, if they were kept.
    logs: str | None = None
    # The files that came back from the guest, by their paths in that folder.
    kept: list[str] = []
    provenance: Provenance = Field(default_factory=Provenance)

    @property
    def privacy(self) -> str:
        """`private`, for a table."""
        return "" if self.private is None else " ".join(self.private) or "nothing"

    @property
    def remarks(self) -> dict[str, str]:
        """By the names of their columns."""
        return {ENFORCEMENT: self.enforced_by, TIMING: self.timing, PRIVACY: self.privacy}


def columns_of_remarks(records: Sequence[Record]) -> list[str]:
    """Return those in which some record has more to say than a plain run under the driver."""
    plain = Record(verdict=Verdict.PASS).remarks
    return [name for name in plain if any(each.remarks[name] != plain[name] for each in records)]


def read_record(folder: Path) -> Record | None:
    """Return the record in a point's folder, or None if there is none or it is damaged."""
    try:
        file = folder / RECORD
        return Record.model_validate_json(file.read_bytes()) if file.is_file() else None
    except (OSError, ValueError):
        return None
