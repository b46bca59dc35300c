# SPDX-License-Identifier: MIT
"""--precision: adds seeds to a sweep until its 95% intervals are narrow enough."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from pinfold.results.manifest import find_manifest
from pinfold.results.record import PROGRAM_REGION, Verdict, default_region
from pinfold.results.statistics import Interval
from pinfold.spec.axes import DEFAULT_SEEDS, MAX_POINTS, SEED, Value, describe, normal_key, spelling
from pinfold.spec.experiment import Experiment
from pinfold.support import console
from pinfold.support.errors import InputError, unknown
from pinfold.sweep import run

MAX_SEEDS = 100
_USUAL_BASELINE = ("policy", "none")

# Returns the experiment with the seeds from 1 to that number.
Plans = Callable[[int], Experiment]


@dataclass(frozen=True)
class _Estimate:
    # Such as "the ratio of policy=lru".
    subject: str
    interval: Interval
    # The margin that is wanted, as a fraction of the mean.
    goal: float

    @property
    def reached(self) -> float:
        return self.interval.margin / self.interval.mean

    @property
    def seeds_needed(self) -> int:
        return self.interval.seeds_for(self.goal * self.interval.mean)


def _baseline(given: str | None, plan: Experiment) -> tuple[str, Value] | None:
    values = {axis: plan.values(axis) for axis in plan.axes if axis != SEED}
    if given is None:
        axis, usual = _USUAL_BASELINE
        return _USUAL_BASELINE if usual in values.get(axis, ()) and values[axis][1:] else None
    name, equals, typed = (part.strip() for part in given.partition("="))
    if not equals:
        raise InputError(f"baseline: {given!r} must have the form AXIS=VALUE, as in policy=none")
    if not (axis := {normal_key(each): each for each in values}.get(normal_key(name), "")):
        raise InputError(f"baseline: {unknown('axis', name, values)}")
    if (value := spelling(typed, values[axis])) is None:
        raise InputError(f"baseline: {unknown(f'value of {axis}', typed, values[axis])}")
    if not values[axis][1:]:
        raise InputError(f"baseline: the axis {axis!r} has one value, so there is no ratio")
    return axis, value


@dataclass(frozen=True)
class Precision:
    fraction: float
    # An axis, and its value at the points that the others are divided by.
    baseline: tuple[str, Value] | None
    # Of seeds.
    least: int
    most: int
    points_per_seed: int

    @classmethod
    def parse(cls, text: str, baseline: str | None, plan: Experiment) -> Self:
        """The sweep starts with at least as many seeds as `plan` has."""
        found = re.fullmatch(r"(\d{1,9}(?:\.\d+)?|\.\d+)\s*%", text.strip(), re.ASCII)
        if not found or not 0.001 <= float(found[1]) <= 100:
            raise InputError(f"precision: must be from 0.001% to 100%, such as 1%, not {text!r}")
        seeds = len(plan.values(SEED)) or 1
        least, each = max(DEFAULT_SEEDS, seeds), math.ceil(len(plan.points) / seeds)
        most = max(least, min(MAX_SEEDS, MAX_POINTS // each))
        return cls(float(found[1]) / 100, _baseline(baseline, plan), least, most, each)

    def first_count(self, plans: Plans, folder: Path, *, fresh: bool = False) -> int:
        """Return how many seeds to start with. An earlier run of the same sweep loses none."""
        run.check_folder(folder, plans(self.least))
        manifest = find_manifest(folder)
        stored = (manifest.points or 0) // self.points_per_seed if manifest else 0
        more = not fresh and self.least < stored <= self.most
        return stored if more and not run.would_replace(plans(stored), folder) else self.least

    def _estimates(self, results: run.Results) -> Iterator[_Estimate]:
        name = default_region({name for _, record in results for name in record.regions})
        cycles: dict[tuple[tuple[str, Value], ...], list[int]] = defaultdict(list)
        for labels, record in results:
            region = record.regions.get(name) or record.regions.get(PROGRAM_REGION)
            case = tuple((axis, value) for axis, value in labels.items() if axis != SEED)
            cycles[case].append(region.cycles if region else 0)
        counted = {case: each for case, each in cycles.items() if all(each)}
        for case, own in counted.items():
            point = describe(dict(case)) or "the only point"
            other = tuple(dict([*case, self.baseline]).items()) if self.baseline else None
            if other in counted and other != case:
                ratios = (a / b for a, b in zip(own, counted[other], strict=True))
                yield _Estimate(f"the ratio of {point}", Interval.of(ratios), self.fraction)
            elif other != case:
                # The errors of two such means add in squares.
                goal = self.fraction / math.sqrt(2)
                yield _Estimate(f"the mean of {point}", Interval.of(own), goal)

    def sweep(
        self,
        plans: Plans,
        folder: Path,
        jobs: int,
        *,
        fresh: bool = False,
        runner: run.Runner = run.run_here,
    ) -> tuple[run.Results, str]:
        """Return the results with the last number of seeds, and a sentence on what they reach."""
        count = self.first_count(plans, folder, fresh=fresh)
        results: run.Results = []
        while True:
            plan = replace(plans(count), skipped=()) if results else plans(count)
            done = {str(record.provenance.key) for _, record in results}
            results = run.sweep(plan, folder, jobs, fresh=fresh, kept=done, runner=runner)
            if any(record.verdict is not Verdict.PASS for _, record in results):
                return results, f"Stopped at {count} seeds, since not every point passed"
            if not (estimates := list(self._estimates(results))):
                return results, f"Stopped at {count} seeds, since no point counts cycles"

            widest = max(estimates, key=lambda each: each.reached / each.goal)
            state = (
                f"with {count} seeds, the widest 95% interval is ±{100 * widest.reached:.3g}%, "
                f"for {widest.subject}. The goal is ±{100 * widest.goal:.3g}%"
            )
            if widest.reached <= widest.goal:
                return results, f"Reached the precision: {state}"
            needed = max(count + 1, widest.seeds_needed)
            if count >= self.most:
                return results, (
                    f"Did NOT reach the precision at the limit of {self.most} seeds: {state}, "
                    f"which needs about {needed:,} seeds"
                )
            # A few seeds can overstate the spread, so their number at most doubles.
            count = min(needed, 2 * count, self.most)
            console.err.print(console.printable(f"Going on to {count} seeds: {state}"))
