# SPDX-License-Identifier: MIT
"""What one run found. docs/results.md describes the format."""

from collections.abc import Collection
from enum import StrEnum
from typing import Any

from pydantic import BaseModel

from pinfold.leak import Leak
from pinfold.spec.accesses import Accesses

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
    # None on gem5, which does not count them.
    coherence_misses: int | None = None
    mispredictions: int
    exceptions: int
    busy_cycles: int
    view_switches: int = 0
    view_faults: int = 0
    # By cause. None in a record that was stored without them, and on gem5 for all but the last.
    instruction_cycles: int | None = None
    rights_cycles: int | None = None
    fault_cycles: int | None = None
    invalidation_cycles: int | None = None
    refill_cycles: int | None = None
    cache_cycles: int | None = None
    idle_cycles: int | None = None


METRICS = list(Counters.model_fields)
CAUSES = METRICS[METRICS.index("instruction_cycles") :]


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
    # The first for each core and page, up to 16.
    leaks: list[Leak] = []
    # Which of "main", "heaps" and "stacks" other views could not reach. None without views.
    private: list[str] | None = None
    # What the multi-variant monitor logged. None without it.
    accesses: Accesses | None = None
    warnings: list[str] = []
    # The folder that holds the raw logs, if they were kept.
    logs: str | None = None
    provenance: dict[str, Any] = {}

    @property
    def privacy(self) -> str:
        """`private`, for a table."""
        return "" if self.private is None else " ".join(self.private) or "nothing"
