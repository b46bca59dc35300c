# SPDX-License-Identifier: MIT
"""What a run counts. These names are also the columns of a sweep's table."""

from pydantic import BaseModel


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
# A column between verdict and region, if some point had views.
PRIVACY = "kept_private"
