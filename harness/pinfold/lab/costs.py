# SPDX-License-Identifier: MIT
"""From what a replay counted to cycles."""

from pydantic import BaseModel

from pinfold.spec.profile import Profile
from pinfold.spec.reading import read_toml
from pinfold.support.sources import source


class Tally(BaseModel):
    """As in models/replay/tally.h."""

    entries: int
    opens: int
    faults: int
    misses: int
    evictions: int
    retags: int
    retagged_pages: int
    page_flushes: int
    flushed_pages: int
    asid_flushes: int
    full_flushes: int
    waits: int
    refusals: int
    unprotected: int


# A trace does not show ordinary memory. Each core is assumed to miss so many pages afterwards.
_LOST_WITH_AN_ASID = 8
_LOST_WITH_ALL = 16


def estimate_cycles(tally: Tally, profile: Profile, cores: int) -> int:
    """What isolation adds to the busy cycles of all `cores`. Waiting is not counted."""
    paths = read_toml(source("models/replay/paths.toml"))[profile.architecture.name]
    cost = {name.removeprefix("cycles."): value for name, value in profile.values().items()}
    wide_flushes = tally.asid_flushes + tally.full_flushes
    instructions = (
        tally.entries * paths["entry"]
        + tally.opens * paths["open"]
        + tally.faults * paths["fault"]
        + tally.retags * paths["retag"]
        + tally.retagged_pages * paths["retagged_page"]
        + tally.page_flushes * paths["page_flush"]
        + tally.flushed_pages * paths["flushed_page"]
        + wide_flushes * paths["wide_flush"]
    )

    trap = cost["exception"] + cost["exception_return"]
    system_call = cost["system_call"] + cost["system_return"] if "system_call" in cost else trap
    invalidation = cost.get("invalidate_broadcast", cost["invalidate_local"])
    refill = cost["main_tlb"] + paths["table_levels"] * cost["walk_step"] + cost["l2"]
    lost = tally.asid_flushes * _LOST_WITH_AN_ASID + tally.full_flushes * _LOST_WITH_ALL
    stalls = (
        tally.entries * 2 * system_call
        + tally.opens * 2 * cost["rights_write"]
        + tally.faults * trap
        + (tally.flushed_pages + wide_flushes) * invalidation
        + lost * cores * refill
    )
    if "shootdown" in paths and cores > 1:
        interrupt = trap + cost["device"] + 2 * cost["coherence"]
        interrupt += round(paths["shootdown"] * paths["cycles_per_instruction"])
        # Every other core takes it, and the sender waits as long.
        stalls += (tally.page_flushes + wide_flushes) * cores * interrupt
        stalls += tally.flushed_pages * invalidation
    return round(float(instructions * paths["cycles_per_instruction"] + stalls))
