# SPDX-License-Identifier: MIT
"""The programs that stand beside the paper's."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Workload:
    name: str
    nature: str
    # The paper's overhead for what it stands in for, in percent.
    paper: float | None = None
    share: str = "main"
    args: str = ""
    # Otherwise it is an ordinary pthread program, which gets its views from --thread-views.
    calls_library: bool = False
    server: bool = False


# With two, a thread may wait for mmap_lock behind one that waits for its core. That lasts until
# the next tick, which is half of a run.
_ONE_THREAD_A_CORE = "--threads 4"

WORKLOADS = {
    each.name: each
    for each in (
        Workload("dedup", "stand-in for PARSEC's dedup", 8.24, share="main,heaps"),
        Workload("montecarlo", "stand-in for PARSEC: allocation", args=_ONE_THREAD_A_CORE),
        Workload("frames", "stand-in for PARSEC: page faults", args=_ONE_THREAD_A_CORE),
        Workload("stencil", "stand-in for PARSEC: barriers", args=_ONE_THREAD_A_CORE),
        Workload("handoff", "the paper's Figure 2", calls_library=True),
        Workload("pigz", "real; not in the paper", share="main,heaps"),
        Workload(
            "server",
            "stand-in for Cherokee",
            0.69,
            args="--isolation views",
            calls_library=True,
            server=True,
        ),
        Workload("httpd", "real Apache httpd", 0.93, share="main,heaps", server=True),
    )
}
