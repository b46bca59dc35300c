# SPDX-License-Identifier: MIT
"""The programs that stand beside the paper's."""

from dataclasses import dataclass

from pinfold.studies.papers.part import Program


@dataclass(frozen=True)
class Workload:
    name: str
    program: Program
    # The paper's overhead for it, or for what it stands in for, in percent.
    paper: float | None = None
    share: str = "main,heaps"
    args: str = ""
    # Otherwise it is an ordinary pthread program, which gets its views from --thread-views.
    calls_library: bool = False
    server: bool = False


WORKLOADS = {
    each.name: each
    for each in (
        Workload("pigz", Program.REAL),
        Workload("debian-xz", Program.REAL),
        Workload("debian-zstd", Program.REAL),
        Workload("debian-pbzip2", Program.REAL),
        Workload("debian-x264", Program.REAL),
        Workload("handoff", Program.STAND_IN, share="main", calls_library=True),
        Workload(
            "server",
            Program.STAND_IN,
            0.69,
            share="main",
            args="--isolation views",
            calls_library=True,
            server=True,
        ),
        Workload("httpd", Program.PAPERS, 0.93, server=True),
        Workload("debian-memcached", Program.REAL, server=True),
    )
}
PROGRAMS = {name: each.program for name, each in WORKLOADS.items()}
# These take the place of the paper's PARSEC.
COMPUTING = [name for name, each in WORKLOADS.items() if not (each.server or each.calls_library)]
