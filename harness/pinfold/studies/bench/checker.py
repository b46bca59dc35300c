# SPDX-License-Identifier: MIT
"""What the stale-entry checker costs in time, and whether its memory grows."""

import os
from collections.abc import Iterator

from pinfold.studies.bench.figure import Figure
from pinfold.studies.bench.simulator import WORKLOADS, host_costs, measured_run
from pinfold.support import console, processes

# Maps, fills and unmaps memory in each turn.
CHURN, CHURN_TURNS = "frames --side-bits 6 --frames", 2000


def _seconds_side_by_side(machine: str, command: str) -> list[float]:
    """Return the CPU time with the checker and without it.

    The two runs share one host core, so that a change in the host's speed slows both alike. One
    after the other, they differ by far more than the checker takes.
    """
    core = min(os.sched_getaffinity(0))

    def seconds(simulator: str) -> float:
        # This binds only the calling thread, and what it starts.
        os.sched_setaffinity(0, {core})
        return float(host_costs(measured_run(machine, command, simulator)).cpu_seconds)

    with processes.workers(2) as pool:
        return list(pool.map(seconds, ("pinfold", "no checker")))


def figures(machine: str, repeats: int) -> Iterator[Figure]:
    # Builds what is missing, on all cores.
    measured_run(machine, "empty", "pinfold")
    empty = _seconds_side_by_side(machine, "empty")
    for kind, command in WORKLOADS.items():
        with console.progress(f"Measuring the checker on a {kind} workload"):
            runs = [_seconds_side_by_side(machine, command) for _ in range(repeats)]
        on, off = (sum(run[side] - empty[side] for run in runs) for side in (0, 1))
        yield Figure(f"{kind}: pinfold / no checker", on / off, at_most=1.15)

    with console.progress("Measuring memory over a long run"):
        short, long = (
            host_costs(measured_run(machine, f"{CHURN} {turns}", "pinfold", 4)).peak_bytes
            for turns in (CHURN_TURNS, 10 * CHURN_TURNS)
        )
    yield Figure("simulator's memory, while mappings come and go", short / 1e6, "MB")
    yield Figure("the same over a run ten times as long / that", long / short, at_most=1.1)
