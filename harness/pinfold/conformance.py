# SPDX-License-Identifier: MIT
"""pinfold test: the conformance cases and the kernel's selftests, on a debug kernel."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache, partial
from pathlib import Path

from pinfold import console, processes, sources
from pinfold.backends.dispatch import run_guest
from pinfold.build.gem5 import why_unsupported
from pinfold.build.guest import Guest, build_guests
from pinfold.build.selftests import SELFTESTS, Selftest, build_selftest
from pinfold.build.userland import Userland
from pinfold.errors import InputError, SetupError, unknown
from pinfold.record import Record, Verdict
from pinfold.spec.architecture import ARCHITECTURES
from pinfold.spec.point import Point

# For each boot. The debug kernel is slow.
TIMEOUT_SECONDS = 900
# Cases that take long enough to be worth a boot, and a host core, of their own.
_SLOW = (24, 32, 37, 104)
_RESULT = re.compile(r"(?m)^(not )?ok (\d+) - .*?(?: # (SKIP )?(.*))?$")
_PASSED = re.compile(r"(?m)^ok (?:\d+ )?(?!.*# SKIP)(.*)$")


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
    # For "machine": the cases of its boot.
    suspects: tuple[int, ...] = ()

    @property
    def selection(self) -> str:
        """What --case takes to run it again."""
        return ",".join(map(str, self.suspects)) or self.name


# What the program of the views' cases takes from that of the shreds'.
_SHARED = ("check.c", "machine.c", "main.c")


def _sources(*, views: bool) -> list[Path]:
    folder = sources.source("conformance")
    if views:
        own = [*folder.glob("views/*.c"), *folder.glob("compartments/*.c")]
        return [*(folder / name for name in _SHARED), *sorted(own)]
    return sorted(folder.glob("*.c"))


@cache
def cases(*, views: bool | None = None) -> dict[int, str]:
    """Those of views and compartments, those of shreds, or by default all."""
    kinds = (False, True) if views is None else (views,)
    text = "".join(path.read_text() for kind in kinds for path in _sources(views=kind))
    found = re.findall(r'CASE\((\d+),\s+"(.*)"\)', text)
    return dict(sorted((int(number), title) for number, title in found))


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
    fixed = {"workload": "empty", **options}
    if Point.parse(fixed).monitored:
        raise InputError("variants: the cases have threads, and cannot run under the monitor")
    fixed.setdefault("timeout", max(TIMEOUT_SECONDS, Point.parse(fixed).timeout))
    return [
        Point.parse(fixed | dict(zip(swept, values, strict=True)))
        for values in itertools.product(*swept.values())
    ]


def label(point: Point) -> str:
    shape = f"cores={point.cores} domains={point.domain_count}"
    return f"{Path(point.machine).stem} {Path(point.policy).name} {shape}"


def _bad_run(
    guest: Guest, name: str, title: str, record: Record, suspects: Sequence[int] = ()
) -> Result:
    outcome = Outcome.ERROR if record.verdict.exit_status > 1 else Outcome.FAILED
    detail = f"{record.verdict}: {record.reason}"
    return Result(label(guest.point), name, title, outcome, detail, record.logs, tuple(suspects))


def _with_cases(guest: Guest, numbers: Sequence[int]) -> Guest:
    point = guest.point.model_copy(update={"args": tuple(map(str, numbers))})
    files = _sources(views=numbers[0] in cases(views=True))
    program = Userland(guest.kernel.architecture).own_program(files)
    return replace(guest, point=point, files=guest.files | {"program": program})


def _with_selftest(guest: Guest, test: Selftest, *, thread_views: bool) -> Guest:
    files = build_selftest(guest.kernel, test, thread_views)
    programs = [Path(name).name for name in files if name.startswith("selftests/")]
    point = guest.point.model_copy(update={"args": (*programs, *test.commands)})
    return replace(guest, point=point, files=guest.files | files)


def _run_cases(guest: Guest, numbers: list[int], logs: Path) -> list[Result]:
    """In one boot; but a case that brings the machine down does not take the rest with it."""
    point = guest.point
    record = run_guest(_with_cases(guest, numbers), logs / f"cases-from-{numbers[0]}")

    results = []
    for failed, number, skipped, detail in _RESULT.findall(record.stdout):
        outcome = Outcome.FAILED if failed else Outcome.SKIPPED if skipped else Outcome.PASSED
        title = cases()[int(number)]
        results.append(Result(label(point), number, title, outcome, detail, record.logs))

    if unfinished := numbers[len(results) :]:
        first, *rest = unfinished
        if results and record.leaks:
            # Any case so far may have leaked. Alone in a boot, this one answers only for itself.
            title = f"no leak up to case {first}"
            results.append(_bad_run(guest, "machine", title, record, numbers))
            return results + _run_cases(guest, unfinished, logs)
        results.append(_bad_run(guest, str(first), cases()[first], record))
        if rest and record.verdict is not Verdict.ERROR:
            results += _run_cases(guest, rest, logs)
    elif record.verdict not in (Verdict.PASS, Verdict.FAIL) or record.reason.startswith(
        "the policy"
    ):
        title = f"no leak and no complaint from the kernel, from case {numbers[0]} on"
        results.append(_bad_run(guest, "machine", title, record, numbers))
    return results


def _run_selftest(guest: Guest, test: Selftest, logs: Path) -> list[Result]:
    title = f"the kernel's selftest {test.path}"
    result = partial(Result, label(guest.point), test.name, title)
    if guest.kernel.architecture.name not in test.architectures:
        return [result(Outcome.SKIPPED, f"only for {', '.join(test.architectures)}")]

    def run(*, thread_views: bool) -> Record:
        prepared = _with_selftest(guest, test, thread_views=thread_views)
        return run_guest(prepared, logs / (f"{test.name}-views" if thread_views else test.name))

    record = run(thread_views=False)
    if test.success is None and record.verdict in (Verdict.PASS, Verdict.FAIL):
        plain, record = record, run(thread_views=True)
        if record.verdict in (Verdict.PASS, Verdict.FAIL):
            return [result(*compare_selftests(plain.stdout, record.stdout), record.logs)]
    if record.verdict is not Verdict.PASS or test.success is None:
        return [_bad_run(guest, test.name, title, record)]
    if not re.search(test.success, record.stdout):
        return [result(Outcome.FAILED, "it exited with 0, but did not run its tests", record.logs)]
    return [result(Outcome.PASSED, "", record.logs)]


def compare_selftests(plain: str, with_views: str) -> tuple[Outcome, str]:
    """By what they printed."""
    before, after = (Counter(_PASSED.findall(text)) for text in (plain, with_views))
    if lost := before - after:
        return Outcome.FAILED, f"passes only without views: {next(iter(lost))}"
    if not before:
        return Outcome.FAILED, "nothing passes, even without views"
    return Outcome.PASSED, f"all {before.total()} that pass without views"


def _boots(names: Collection[str], *, views: bool) -> Iterator[list[int] | Selftest]:
    numbers = [number for number in cases(views=views) if str(number) in names]
    quick = [number for number in numbers if number not in _SLOW]
    yield from filter(None, [quick, *([number] for number in numbers if number in _SLOW)])
    yield from (t for t in SELFTESTS if t.name in names and views == (t.success is None))


def _jobs(
    guest: Guest, names: Collection[str], logs: Path, *, views: bool
) -> Iterator[partial[list[Result]]]:
    for boot in _boots(names, views=views):
        if isinstance(boot, Selftest):
            yield partial(_run_selftest, guest, boot, logs)
        else:
            yield partial(_run_cases, guest, boot, logs)


def single_guest(chosen: Sequence[Point], names: Collection[str]) -> Guest:
    """The one boot that runs these, to debug. Of a selftest that runs twice, that with views."""
    boot, *more = (each for views in (False, True) for each in _boots(names, views=views))
    if more or len(chosen) > 1:
        raise InputError("--gdb and --shell are for one boot. Name a --case, and leave out --all")
    if isinstance(boot, Selftest) and chosen[0].profile.architecture.name not in boot.architectures:
        raise InputError(f"{boot.name} is only for {', '.join(boot.architectures)}")
    (guest,) = build_guests(chosen, debug=True)
    if isinstance(boot, Selftest):
        return _with_selftest(guest, boot, thread_views=boot.success is None)
    return _with_cases(guest, boot)


def run_tests(chosen: Sequence[Point], names: Collection[str], logs: Path) -> list[Result]:
    if reason := next(filter(None, map(why_unsupported, chosen)), None):
        raise SetupError(reason)
    guests = build_guests(chosen, debug=True)
    # Views know nothing of policies and hardware domains.
    for_views = {(g.point.machine, g.point.cores, g.point.view_switch): g for g in guests}
    jobs = [
        job
        for views, some in ((False, guests), (True, for_views.values()))
        for guest in some
        for job in _jobs(guest, names, logs / label(guest.point).replace(" ", "_"), views=views)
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
