# SPDX-License-Identifier: MIT
"""From what a replay counted to cycles.

The estimate has three parts. The profile prices traps, rights writes and invalidations. Each
event takes some instructions. Those instructions, and the misses that follow an event, take some
cycles. The last two parts are sums of terms, whose constants `pinfold calibrate-replay` measures.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import BaseModel

from pinfold.spec.profile import Profile
from pinfold.spec.reading import read_toml
from pinfold.support.sources import source

CONSTANTS = "models/replay/paths.toml"
Terms = Mapping[str, float]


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
    tagged_ahead: int
    space_switches: int
    policy_blocks: int


def weighted(terms: Terms, constants: Terms) -> float:
    return sum(count * constants[name] for name, count in terms.items())


@dataclass(frozen=True)
class Work:
    """What a policy caused, on a machine with so many cores."""

    tally: Tally
    profile: Profile
    cores: int

    @property
    def _costs(self) -> dict[str, int]:
        values = self.profile.values().items()
        return {name.removeprefix("cycles."): value for name, value in values}

    @property
    def _wide_flushes(self) -> int:
        return self.tally.asid_flushes + self.tally.full_flushes

    @property
    def _interrupts(self) -> int:
        """Unless the hardware broadcasts a flush, it interrupts every other core."""
        if not self.profile.architecture.flush_interrupts:
            return 0
        return (self.tally.page_flushes + self._wide_flushes) * (self.cores - 1)

    def priced_cycles(self) -> int:
        tally, cost = self.tally, self._costs
        trap = cost["exception"] + cost["exception_return"]
        call = cost["system_call"] + cost["system_return"] if "system_call" in cost else trap
        invalidation = cost.get("invalidate_broadcast", cost["invalidate_local"])
        return (
            tally.entries * 2 * call
            + tally.opens * 2 * cost["rights_write"]
            + tally.faults * trap
            + (tally.flushed_pages + self._wide_flushes) * invalidation
            + tally.space_switches * cost["context_write"]
        )

    def events(self) -> Terms:
        """Return how often each path through the library and the kernel is taken."""
        tally = self.tally
        return {
            "entry": tally.entries,
            "open": tally.opens,
            "miss": tally.misses - tally.tagged_ahead,
            "fault": tally.faults,
            "retag": tally.retags,
            "retagged_page": tally.retagged_pages,
            "page_flush": tally.page_flushes,
            "flushed_page": tally.flushed_pages,
            "wide_flush": self._wide_flushes,
            "interrupt": self._interrupts,
            "space_switch": tally.space_switches,
            "policy_block": tally.policy_blocks,
        }

    def delays(self, instructions: float) -> Terms:
        """Return the terms of the cycles that priced_cycles() leaves out.

        But for the first, each is the cycles that one refill of a TLB, one transfer of a cache
        line or one interrupt for each such event would take. Its constant is how many there are.
        """
        tally, cost = self.tally, self._costs
        refill = cost["main_tlb"] + cost["walk_step"] + cost["l2"]
        transfer = cost["coherence"] * (self.cores - 1) / self.cores
        return {
            "instruction": instructions,
            "refills_for_a_miss": tally.misses * refill,
            "refills_for_a_page": tally.flushed_pages * refill,
            "refills_for_an_asid": tally.asid_flushes * self.cores * refill,
            "refills_for_all": tally.full_flushes * self.cores * refill,
            "transfers_for_an_open": tally.opens * transfer,
            "transfers_for_a_retag": tally.retags * transfer,
            "transfers_for_a_block": tally.policy_blocks * transfer,
            "traps_for_an_interrupt": self._interrupts
            * (cost["exception"] + cost["exception_return"]),
        }

    def cycles(self, constants: Mapping[str, Terms]) -> int:
        """Return what isolation adds to the busy cycles of all cores."""
        instructions = weighted(self.events(), constants["instructions"])
        return round(
            self.priced_cycles() + weighted(self.delays(instructions), constants["cycles"])
        )


def estimate_cycles(tally: Tally, profile: Profile, cores: int) -> int:
    constants = read_toml(source(CONSTANTS))[profile.architecture.name]
    return Work(tally, profile, cores).cycles(constants)
