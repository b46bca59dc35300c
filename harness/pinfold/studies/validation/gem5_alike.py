# SPDX-License-Identifier: MIT
"""Configures the models as gem5 is, where gem5-configs cannot make gem5 follow the profile."""

from collections.abc import Mapping
from pathlib import Path

from pinfold.studies.validation import fitting, probes, runs
from pinfold.studies.validation.comparison import Comparison, Role, Table

# The probes then take gem5 about two minutes.
_SHORT = "--turns 250 --reads 4K"


def structure(profile: Mapping[str, int]) -> dict[str, int]:
    """Return the constants that follow from the source of gem5 24.0 and its MinorCPU."""
    width, load = profile["core.issue_width"], profile["latency.load"]
    return {
        # It commits in order, and a load that has missed cannot commit.
        "core.window": 0,
        "core.scheduler": 0,
        "core.stalls_on_miss": 1,
        "core.misses": max(2, profile["core.misses"]),
        # Any two instructions issue together if each has a unit, and one unit serves memory.
        "core.pairs_freely": 1,
        "core.integer_ports": width,
        "core.memory_ports": 1,
        "core.store_ports": 1,
        "core.renames_moves": 0,
        "latency.shifted": 1,
        **dict.fromkeys(["latency.indexed_load", "latency.vector_load"], load),
        "latency.forwarding": load,
        # A store multiple has an operation for each word, and a load multiple about as many.
        "core.words_per_cycle": 1,
        "core.vector_bytes": 16,
        # Its bi-mode predictor has two tables of counters, and its target buffer forgets nothing.
        "core.predictor_tables": 0,
        "core.predictor_entries": min(2 * profile["core.predictor_entries"], 1 << 20),
        "core.target_entries": 1 << 16,
        "core.walk_cache_entries": 0,
        "core.maintenance_flushes_micro_tlbs": 0,
        "core.micro_tlbs_split_pages": 0,
        "core.prefetch_crosses_pages": 0,
        "core.prefetch_into_l1": 1,
        "core.write_streaming": 0,
        # An invalidation reaches every core at once.
        "cycles.broadcast_turn": 0,
        # It has one set. The models have at most this many ways.
        "main_tlb.ways": min(64, profile["main_tlb.entries"]),
        "l1i.line_bytes": 64,
        "l2.inclusive": 0,
        # A line takes the crossbar a cycle for its header and one for its data.
        "cycles.l2_transfer": 2,
    }


def fit(machine: str) -> tuple[tuple[tuple[str, int], ...], Table]:
    """Return the constants with which the models pass for gem5, and the probes side by side."""
    options = {"machine": machine, "cores": 2}
    on_gem5 = probes.point(_SHORT, {**options, "backend": "gem5"})
    (probed,) = runs.run_all([on_gem5], "Probing gem5")
    wanted = probes.cycles_of(probed)
    constants = structure(on_gem5.profile.values())
    start = probes.point(_SHORT, {**options, "constants": list(constants.items())})
    fitted = fitting.fit(start, wanted, keep=constants)
    found = probes.cycles_of(fitted.record)
    rows = [
        Comparison(
            Path(machine).stem,
            name,
            "cycles",
            wanted[name],
            found[name],
            Role.FITTED if name in fitted.probes.values() else Role.ASIDE,
        )
        for name in wanted
    ]
    table = Table("probes", "gem5's probes, to which the models are fitted", rows)
    return fitted.point.constants, table
