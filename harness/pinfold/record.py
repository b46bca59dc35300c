# SPDX-License-Identifier: MIT
"""What one run found. docs/results.md describes the format."""

from collections.abc import Collection
from enum import StrEnum
from typing import Any

from pydantic import BaseModel

FORMAT = 1
PROGRAM_REGION = "program"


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


class Counters(BaseModel):
    cycles: int
    instructions: int
    rights_writes: int
    domain_faults: int
    retags: int
    tlb_invalidations: int
    tlb_misses: int
    micro_tlb_misses: int
    l1i_misses: int
    l1d_misses: int
    l2_misses: int
    coherence_misses: int
    mispredictions: int
    exceptions: int
    busy_cycles: int


METRICS = list(Counters.model_fields)


class Region(Counters):
    per_core: list[Counters]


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
    warnings: list[str] = []
    # The folder that holds the raw logs, if they were kept.
    logs: str | None = None
    provenance: dict[str, Any] = {}
