# SPDX-License-Identifier: MIT
"""pinfold test: the conformance cases and the kernel's selftests, on a debug kernel."""

import itertools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache, partial
from pathlib import Path

from pinfold import console, processes, sources
from pinfold.backends.qemu import run_guest
from pinfold.build.guest import Guest, build_guests
from pinfold.build.selftests import SELFTESTS, Selftest, build_selftest
from pinfold.build.userland import Userland
from pinfold.errors import InputError, unknown
from pinfold.record import Record, Verdict
from pinfold.spec.architecture import ARCHITECTURES
from pinfold.spec.point import Point

# For each boot. The debug kernel is slow.
TIMEOUT_SECONDS = 900
# Cases that take long enough to be worth a boot, and a host core, of their own.
_SLOW = (24, 104)
_RESULT = re.compile(r"(?m)^(not )?ok (\d+) - .*?(?: # (SKIP )?(.*))?$")


class Outcome(StrEnum):
    PASSED = "passed"
    SKIPPED = "skipped"
    FAILED = "failed"
    # The testbed's own fault.
    ERROR = "error"


@dataclass(frozen=True)
class Result:
    point: str
    # A case's number, a selftest's name, or "machine" for what no one case is to blame for.
    name: str
    title: str
    outcome: Outcome
    detail: str = ""
    logs: str | None = None


def _sources() -> list[Path]:
    return sorted(sources.source("conformance").glob("*.c"))


@cache
def cases() -> dict[int, str]:
    text = "".join(path.read_text() for path in _sources())
    return dict(sorted((int(n), title) for n, title in re.findall(r'CASE\((\d+), "(.*)"\)', text)))


def chosen_names(given: Sequence[str]) -> list[str]:
    """Cases and selftests, from lists as users type them. No name means all."""
    known = [*map(str, cases()), *(test.name for test in SELFTESTS)]
    names = [name.lower() for each in given for name in re.split(r"[,\s]+", each) if name]
    if strange := [name for name in names if name not in known]:
        raise InputError(unknown("case", strange[0], known))
    return names or known


def points(options: Mapping[str, object], *, whole_matrix: bool) -> list[Point]:
    """With `whole_matrix`, every axis that `options` leaves open is swept."""
    axes: dict[str, Sequence[object]] = {
        "machine": [each.reference_machine for each in ARCHITECTURES.values()],
        "policy": [name for name in sources.policies() if name != "none"],
        "cores": [1, 4, 16],
        "domains": [1, 2, None],
    }
    swept = {name: axes[name] for name in axes if whole_matrix and name not in options}
    fixed = {"workload": "empty", "timeout": TIMEOUT_SECONDS, **options}
    return [
        Point.parse(fixed | dict(zip(swept, values, strict=True)))
        for values in itertools.product(*swept.values())
    ]


def _label(point: Point) -> str:
    shape = f"cores={point.cores} domains={point.domain_count}"
    return f"{Path(point.machine).stem} {point.policy} {shape}"


def _bad_run(guest: Guest, name: str, title: str, record: Record) -> Result:
    outcome = Outcome.ERROR if record.verdict.exit_status > 1 else Outcome.FAILED
    detail = f"{record.verdict}: {record.reason}"
    return Result(_label(guest.point), name, title, outcome, detail, record.logs)


def _run_cases(guest: Guest, numbers: list[int], logs: Path) -> list[Result]:
    """In one boot; but a case that brings the machine down does not take the rest with it."""
    point = guest.point.model_copy(update={"args": tuple(map(str, numbers))})
    program = Userland(guest.kernel.architecture).own_program(_sources())
    prepared = replace(guest, point=point, files=guest.files | {"program": program})
    record = run_guest(prepared, logs / f"cases-from-{numbers[0]}")

    results = []
    for failed, number, skipped, detail in _RESULT.findall(record.stdout):
        outcome = Outcome.FAILED if failed else Outcome.SKIPPED if skipped else Outcome.PASSED
        title = cases()[int(number)]
        results.append(Result(_label(point), number, title, outcome, detail, record.logs))

    if unfinished := numbers[len(results) :]:
        first, *rest = unfinished
        results.append(_bad_run(guest, str(first), cases()[first], record))
        if rest and record.verdict is not Verdict.ERROR:
            results += _run_cases(guest, rest, logs)
    elif record.verdict not in (Verdict.PASS, Verdict.FAIL):
        title = f"no leak and no complaint from the kernel, from case {numbers[0]} on"
        results.append(_bad_run(guest, "machine", title, record))
    return results


def _run_selftest(guest: Guest, test: Selftest, logs: Path) -> list[Result]:
    title = f"the kernel's selftest {test.path}"
    result = partial(Result, _label(guest.point), test.name, title)
    if guest.kernel.architecture.name not in test.architectures:
        return [result(Outcome.SKIPPED, f"only for {', '.join(test.architectures)}")]

    files = guest.files | build_selftest(guest.kernel, test)
    record = run_guest(replace(guest, files=files), logs / test.name)
    if record.verdict is not Verdict.PASS:
        return [_bad_run(guest, test.name, title, record)]
    if not re.search(test.success, record.stdout):
        return [result(Outcome.FAILED, "it exited with 0, but did not run its tests", record.logs)]
    return [result(Outcome.PASSED, "", record.logs)]


def _jobs(guest: Guest, names: Collection[str], logs: Path) -> Iterator[partial[list[Result]]]:
    numbers = [number for number in cases() if str(number) in names]
    quick = [number for number in numbers if number not in _SLOW]
    for batch in [quick, *([number] for number in numbers if number in _SLOW)]:
        if batch:
            yield partial(_run_cases, guest, batch, logs)
    for test in SELFTESTS:
        if test.name in names:
            yield partial(_run_selftest, guest, test, logs)


def run_tests(chosen: Sequence[Point], names: Collection[str], logs: Path) -> list[Result]:
    jobs = [
        job
        for guest in build_guests(chosen, debug=True)
        for job in _jobs(guest, names, logs / _label(guest.point).replace(" ", "_"))
    ]
    results: list[Result] = []
    with console.progress("Testing") as update, processes.workers(processes.cpu_count()) as pool:
        for done, job in enumerate([pool.submit(job) for job in jobs]):
            update(done, len(jobs))
            results += job.result()
    return results


def exit_status(results: Collection[Result]) -> int:
    """Skips alone are no pass."""
    outcomes = {result.outcome for result in results}
    if Outcome.ERROR in outcomes:
        return Verdict.ERROR.exit_status
    return 0 if Outcome.PASSED in outcomes and Outcome.FAILED not in outcomes else 1
