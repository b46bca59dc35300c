# SPDX-License-Identifier: MIT
"""What a run counts. These names are also the columns of a sweep's table."""

from pydantic import BaseModel


class Counters(BaseModel):
    cycles: int
    # A run on the host has none of the rest.
    instructions: int | None = None
    rights_writes: int | None = None
    domain_faults: int | None = None
    retags: int | None = None
    tlb_invalidations: int | None = None
    tlb_misses: int | None = None
    micro_tlb_misses: int | None = None
    l1i_misses: int | None = None
    l1d_misses: int | None = None
    l2_misses: int | None = None
    # None on gem5, which does not count them.
    coherence_misses: int | None = None
    mispredictions: int | None = None
    exceptions: int | None = None
    busy_cycles: int | None = None
    view_switches: int | None = 0
    view_faults: int | None = 0
    # A part of instruction_cycles, and parts of cache_cycles. None where the causes are.
    branch_cycles: int | None = None
    l2_cycles: int | None = None
    l3_cycles: int | None = None
    coherence_cycles: int | None = None
    memory_cycles: int | None = None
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
# The finer causes, by the cause of which they are a part.
PARTS_OF_CAUSES = {
    "instruction_cycles": ["branch_cycles"],
    "cache_cycles": ["l2_cycles", "l3_cycles", "coherence_cycles", "memory_cycles"],
}
# Among a region's numbers: its cycles at the machine's clock.
SECONDS = "seconds"
# Columns between verdict and region. Each is there if some point ran without the driver, on the
# host, or with views.
ENFORCEMENT, TIMING, PRIVACY = REMARKS = ("enforced_by", "timing", "kept_private")
