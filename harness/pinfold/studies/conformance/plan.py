# SPDX-License-Identifier: MIT
"""Decides which tests run at which points, and runs them."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pinfold.boot.building import build_guests, kernels_of
from pinfold.boot.guest import Guest
from pinfold.boot.simulator import why_unsupported
from pinfold.guest.selftests import Collection
from pinfold.spec.architecture import ARCHITECTURES
from pinfold.spec.backend import Feature
from pinfold.spec.options.shreds import DRIVER
from pinfold.spec.point import Point
from pinfold.studies.conformance import cases, kunit, selftests
from pinfold.studies.conformance.results import Boot, Result, label
from pinfold.support import console, processes, sources
from pinfold.support.errors import InputError, SetupError, unknown

# For each boot. The debug kernel is slow.
TIMEOUT_SECONDS = 900


def _split(lists: Sequence[str]) -> list[str]:
    return [name for each in lists for name in re.split(r"[,\s]+", each) if name]


@dataclass(frozen=True)
class Selection:
    # Of the conformance cases and the chosen selftests.
    names: Sequence[str] = ()
    selftests: Sequence[str] = ()
    suites: Sequence[kunit.Suites] = ()

    @classmethod
    def parse(
        cls, names: Sequence[str], selftest: Sequence[str] = (), patterns: Sequence[str] = ()
    ) -> "Selection":
        """Take lists as users type them. If all are empty, it is every case."""
        numbers = {name: str(number) for name, number in cases.numbers_by_name().items()}
        chosen = [test.name for test in selftests.CHOSEN]
        known = [*numbers.values(), *chosen]
        typed = (name.lower() for name in _split(names))
        given = [numbers.get(name.replace("_", "-"), name) for name in typed]
        if strange := [name for name in given if name not in known]:
            raise InputError(unknown("case", strange[0], [*numbers, *chosen]))
        suites = [kunit.Suites(each) for each in dict.fromkeys(_split(patterns))]
        # An argument may hold a comma, so only a list without arguments is split.
        named = [
            name
            for each in selftest
            for name in ([each] if re.search(r"[^,\s]\s+[^,\s]", each) else _split([each]))
        ]
        return cls(given if given or named or suites else known, named, suites)

    def boots(self, guest: Guest) -> Iterator[Boot]:
        if guest.point.mechanism == DRIVER:
            yield from cases.boots(self.names)
            yield from (test for test in selftests.CHOSEN if test.name in self.names)
        else:
            # The rest test the kernel, on which the library has no bearing.
            yield from (each for each in cases.boots(self.names) if each.suite is cases.SHREDS)
        named = (selftests.Named.all_in(typed, guest) for typed in self.selftests)
        yield from dict.fromkeys(itertools.chain(*named))
        yield from self.suites

    def guests(self, points: Sequence[Point]) -> list[Guest]:
        if reason := next(filter(None, map(why_unsupported, points)), None):
            raise SetupError(reason)
        if points[0].offers(Feature.ON_HOST):
            raise InputError("backend: the cases attack the kernel, so they run only in a guest")
        if self.suites and (points[0].kernel_image or not points[0].offers(Feature.OWN_BOOT)):
            raise InputError("kunit: needs QEMU and a kernel that is built here, not an image")
        # Before the kernel, which takes minutes to build.
        kernel = kernels_of(points)[0]
        for typed in self.selftests:
            Collection.named(kernel, typed.partition(":")[0].strip())
        return build_guests(points, beneath=("debug", *[kunit.FRAGMENT] * bool(self.suites)))


def points(options: Mapping[str, object], *, whole_matrix: bool) -> list[Point]:
    """With `whole_matrix`, every axis that `options` leaves open is swept."""
    axes: dict[str, Sequence[object]] = {
        "machine": [each.reference_machine for each in ARCHITECTURES.values()],
        "policy": [name for name in sources.policies() if name != "none"],
        "cores": [1, 4, 16],
        "domains": [1, 2, None],
    }
    swept = {name: axes[name] for name in axes if whole_matrix and name not in options}
    fixed = {"workload": "empty", **options}
    if Point.parse(fixed).monitored:
        raise InputError("variants: the cases have threads, and cannot run under the monitor")
    fixed.setdefault("timeout", max(TIMEOUT_SECONDS, Point.parse(fixed).timeout))
    found = (
        Point.parse(fixed | dict(zip(swept, values, strict=True)))
        for values in itertools.product(*swept.values())
    )
    distinct = list({label(point): point for point in found}.values())
    # If none can run, the first one's reason is to be shown.
    return [point for point in distinct if not why_unsupported(point)] or distinct


def single_guest(chosen: Sequence[Point], selection: Selection) -> Guest:
    """Return the one boot that runs these, to debug. Of a test of views, it is that with views."""
    one_boot = "--gdb and --shell are for one boot. Name a --case, and leave out --all"
    if len(chosen) > 1 or len(list(cases.boots(selection.names))) > 1:
        raise InputError(one_boot)
    (guest,) = selection.guests(chosen)
    boot, *more = selection.boots(guest)
    if more:
        raise InputError(one_boot)
    return boot.prepare(guest)


def logs_of(point: Point, logs: Path) -> Path:
    """Return the point's folder, in which each boot has one of its own."""
    return logs / label(point).replace(" ", "_")


def run_tests(chosen: Sequence[Point], selection: Selection, logs: Path) -> list[Result]:
    guests = selection.guests(chosen)
    distinct = {(g.point.machine, g.point.cores, g.point.view_switch): g for g in guests}
    jobs = [
        (boot, guest)
        for needs_driver, some in ((True, guests), (False, distinct.values()))
        for guest in some
        for boot in selection.boots(guest)
        if boot.needs_driver == needs_driver
    ]
    if not jobs:
        raise InputError(f"case: only those of shreds can run under {chosen[0].mechanism}")
    results: list[Result] = []
    with console.progress("Testing") as update, processes.workers(processes.cpu_count()) as pool:
        running = [pool.submit(boot.run, guest, logs_of(guest.point, logs)) for boot, guest in jobs]
        for done, job in enumerate(running):
            update(done, len(jobs))
            results += job.result()
    return results
