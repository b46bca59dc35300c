# SPDX-License-Identifier: MIT
"""The workloads on which the models are compared with gem5. No constant is fitted to them."""

from collections.abc import Mapping
from dataclasses import dataclass

from pinfold.spec.point import Point
from pinfold.studies.validation import runs

# What a workload runs under is called its protection: a policy for shreds, or one of these two.
BASELINE, VIEWS = "none", "views"


@dataclass(frozen=True)
class Workload:
    cores: int
    command: str
    # The protections besides the baseline.
    rivals: tuple[str, ...] = ()
    # None stands for all that are free.
    domains: int | None = None

    def __str__(self) -> str:
        domains = f" --domains {self.domains}" if self.domains else ""
        return f"{self.command} (--cores {self.cores}{domains})"

    @property
    def protections(self) -> tuple[str, ...]:
        return BASELINE, *self.rivals

    @property
    def has_threads(self) -> bool:
        return self.cores > 1 or VIEWS in self.rivals or "--threads" in self.command

    def point(self, protection: str, options: Mapping[str, object]) -> Point:
        options = {**options, "cores": self.cores, "policy": BASELINE}
        if VIEWS in self.rivals:
            return runs.point(f"{self.command} --protect {protection == VIEWS:d}", options)
        if protection == BASELINE:
            # It uses no domains, so workloads that differ only in those share this run.
            return runs.point(self.command, options)
        return runs.point(self.command, {**options, "policy": protection, "domains": self.domains})


_TWO, _THREE = ("eager", "lazy"), ("eager", "lazy", "lru")
# Each takes a few million instructions, which is about a minute on gem5.
WORKLOADS = [
    Workload(1, "compress --steps 10", _TWO),
    Workload(1, "align --steps 10", _TWO),
    Workload(1, "motion --steps 10", _TWO),
    Workload(1, "pools --pools 1 --shreds 300 --work 50", _TWO),
    Workload(1, "pools --pools 4 --in-turn 1 --shreds 300 --work 50", _THREE),
    Workload(1, "pools --threads 3 --pools 24 --shreds 100 --work 50 --preempt 30", _THREE),
    Workload(1, "handoff --items 100", (VIEWS,)),
    Workload(1, "montecarlo --swaptions 2 --trials 200"),
    Workload(1, "stencil --side 256 --steps 2"),
    Workload(2, "pools --shreds 200", _THREE),
    Workload(2, "pools --shreds 200", _TWO, domains=1),
    Workload(2, "pools --private 1 --pools 2 --shreds 200 --work 50", _THREE),
    Workload(2, "tenants --tenants 16 --requests 150", ("lazy", "lru")),
    Workload(2, "handoff --items 100", (VIEWS,)),
    Workload(4, "pools --shreds 100 --work 100", _THREE),
    Workload(4, "pools --shreds 100 --work 100", _TWO, domains=1),
    Workload(4, "pools --private 1 --pools 4 --shreds 100 --work 50", _THREE),
    Workload(4, "sessions --connections 4 --records 60", ("lazy", "lru")),
    Workload(4, "handoff --items 100", (VIEWS,)),
]
