# SPDX-License-Identifier: MIT
"""Sets the models' runs beside gem5's: counters, overheads, and the ranking of protections."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import stdev

from pinfold.results.record import Region
from pinfold.studies.validation.comparison import Comparison, Finding
from pinfold.studies.validation.gem5_workloads import BASELINE, Workload

# The measured region of each workload, under each of its protections.
Regions = Mapping[Workload, Mapping[str, Region]]

# Two protections are ranked if one takes this much longer than the other on gem5.
RANKED_APART = 0.02


def _ratio(runs: Mapping[str, Region], protection: str, rival: str = BASELINE) -> float:
    return runs[protection].cycles / runs[rival].cycles


@dataclass(frozen=True)
class Outcome:
    machine: str
    gem5: Regions
    # With the same seed as gem5, and so with the same inputs.
    model: Regions
    # The models again, for the workloads in which the order of threads is left to chance.
    other_seeds: Sequence[Regions] = ()

    def _spread(self, workload: Workload, protection: str, rival: str = BASELINE) -> float | None:
        """Return twice the standard deviation of a ratio over the seeds, if there are several."""
        seeds = [each[workload] for each in (self.model, *self.other_seeds) if workload in each]
        ratios = [_ratio(runs, protection, rival) for runs in seeds]
        return 2 * stdev(ratios) if len(ratios) > 1 else None

    def counters(self, name: str) -> Iterator[Comparison]:
        for workload, runs in self.gem5.items():
            for protection, region in runs.items():
                both = getattr(region, name), getattr(self.model[workload][protection], name)
                if any(both):
                    yield Comparison(self.machine, f"{workload}: {protection}", name, *both)

    def _against_baseline(self, unit: str, less: int, scale: int) -> Iterator[Comparison]:
        for workload, runs in self.gem5.items():
            for protection in workload.rivals:
                theirs = _ratio(runs, protection) - less
                ours = _ratio(self.model[workload], protection) - less
                spread = self._spread(workload, protection)
                noise = spread / abs(theirs) if spread is not None and theirs else None
                what = f"{workload}: {protection}"
                yield Comparison(
                    self.machine, what, unit, theirs * scale, ours * scale, noise=noise
                )

    def ratios(self) -> list[Comparison]:
        """Compare each protected run's time as a multiple of the baseline's."""
        return list(self._against_baseline(f"times {BASELINE}", less=0, scale=1))

    def overheads(self) -> list[Comparison]:
        """Compare the time that each protection adds, which is a harder test than the ratio."""
        return list(self._against_baseline(f"% over {BASELINE}", less=1, scale=100))

    def ranking(self) -> Finding:
        pairs = [
            (workload, slower, quicker)
            for workload, runs in self.gem5.items()
            for slower, quicker in itertools.permutations(runs, 2)
            if _ratio(runs, slower, quicker) >= 1 + RANKED_APART
        ]
        upsets = [
            self._upset(workload, slower, quicker)
            for workload, slower, quicker in pairs
            if _ratio(self.model[workload], slower, quicker) <= 1
        ]
        alike = (
            f"Of {len(pairs)} pairs of protections that differ by {RANKED_APART:.0%} on gem5, "
            f"the models rank {len(pairs) - len(upsets)} alike"
        )
        return Finding("; ".join([alike, *upsets]), not upsets)

    def _upset(self, workload: Workload, slower: str, quicker: str) -> str:
        theirs, ours = (_ratio(r[workload], slower, quicker) - 1 for r in (self.gem5, self.model))
        spread = self._spread(workload, slower, quicker)
        return (
            f"{workload}: {slower} over {quicker} is {theirs:+.1%} on gem5, and {ours:+.1%} here"
            + ("" if spread is None else f" with a noise of {spread:.1%}")
        )
