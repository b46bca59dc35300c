# SPDX-License-Identifier: MIT
"""The conformance cases in tests/conformance, which are three guest programs."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pinfold.backends.dispatch import run_guest
from pinfold.boot.guest import Guest
from pinfold.guest.userland import Userland
from pinfold.mechanisms.compartments import Compartments
from pinfold.mechanisms.shreds import Shreds
from pinfold.mechanisms.table import lack_of
from pinfold.mechanisms.views import Views
from pinfold.results.record import Verdict
from pinfold.spec.architecture import Port
from pinfold.spec.backend import Feature
from pinfold.spec.options.shreds import DRIVER
from pinfold.studies.conformance.results import Outcome, Result, label
from pinfold.support import sources

# Cases that take long enough to be worth a boot, and a host core, of their own.
_SLOW = (24, 32, 37, 104)
_RESULT = re.compile(r"(?m)^(not )?ok (\d+) - .*?(?: # (SKIP |TODO )?(.*))?$")
_DIRECTIVES = {"SKIP ": Outcome.SKIPPED, "TODO ": Outcome.EXPECTED}


class Case(NamedTuple):
    name: str
    title: str


@dataclass(frozen=True)
class Suite:
    """One program."""

    patterns: tuple[str, ...]
    # What the kernel must have.
    mechanisms: tuple[str, ...]

    @cached_property
    def files(self) -> list[Path]:
        folder = sources.source("conformance")
        return [path for pattern in self.patterns for path in sorted(folder.glob(pattern))]

    @cached_property
    def cases(self) -> dict[int, Case]:
        text = "".join(path.read_text() for path in self.files)
        found = re.findall(r'CASE\(\s*(\d+),\s+(\w+),\s+"(.*)"\)', text)
        cases = {int(n): Case(name.replace("_", "-"), title) for n, name, title in found}
        return dict(sorted(cases.items()))


SHREDS = Suite(("*.c",), (Shreds.name,))
VIEWS = Suite(
    ("check.c", "machine.c", "main.c", "pools.c", "compartments/*.c", "views/*.c"),
    (Views.name, Compartments.name),
)
RACES = Suite(("check.c", "main.c", "races/*.c"), ())
SUITES = (SHREDS, VIEWS, RACES)


def numbers_by_name() -> dict[str, int]:
    found = sorted(item for suite in SUITES for item in suite.cases.items())
    return {case.name: number for number, case in found}


def _is_in_user_mode(guest: Guest) -> bool:
    return guest.point.mechanism != DRIVER


@dataclass(frozen=True)
class Cases:
    suite: Suite
    numbers: tuple[int, ...]

    @property
    def needs_driver(self) -> bool:
        return self.suite is SHREDS

    def prepare(self, guest: Guest) -> Guest:
        changes: dict[str, object] = {"args": tuple(map(str, self.numbers))}
        if (
            self.suite is RACES
            and guest.point.offers(Feature.MODELS)
            and guest.point.checker == "on"
        ):
            changes["checker"] = "hunt"
        userland = Userland(guest.kernel.architecture, user_mode=_is_in_user_mode(guest))
        program = userland.own_program(self.suite.files)
        point = guest.point.model_copy(update=changes)
        return replace(guest, point=point, files=guest.files | {"program": program})

    def _result(self, guest: Guest, number: int, logs: str | None = None) -> Result:
        name, title = self.suite.cases[number]
        point, named = label(guest.point), f"[{name}] {title}"
        return Result(point, str(number), named, logs=logs, selection=("case", name))

    def _machine(self, guest: Guest, title: str) -> Result:
        everyone = ",".join(map(str, self.numbers))
        return Result(label(guest.point), "machine", title, selection=("case", everyone))

    def _why_unsupported(self, guest: Guest) -> str | None:
        if self.suite.mechanisms and not (guest.kernel.has_hooks or _is_in_user_mode(guest)):
            return lack_of(self.suite.mechanisms)
        return guest.kernel.architecture.why_not(Port.VIEWS) if self.suite is VIEWS else None

    def run(self, guest: Guest, logs: Path) -> list[Result]:
        """A case that brings the machine down does not take the rest with it."""
        if lack := self._why_unsupported(guest):
            why = f"unsupported: {lack}"
            return [self._result(guest, n).having(Outcome.SKIPPED, why) for n in self.numbers]

        record = run_guest(self.prepare(guest), logs / f"cases-from-{self.numbers[0]}")
        results = []
        for failed, number, directive, detail in _RESULT.findall(record.stdout):
            outcome = _DIRECTIVES.get(directive, Outcome.FAILED if failed else Outcome.PASSED)
            results.append(self._result(guest, int(number), record.logs).having(outcome, detail))

        if unfinished := self.numbers[len(results) :]:
            if results and record.leaks:
                # Any case so far may have leaked. Alone in a boot, this one answers for itself.
                title = f"no leak up to case {unfinished[0]}"
                results.append(self._machine(guest, title).of_bad_run(record))
            else:
                results.append(self._result(guest, unfinished[0]).of_bad_run(record))
                unfinished = () if record.verdict is Verdict.ERROR else unfinished[1:]
            return results + (Cases(self.suite, unfinished).run(guest, logs) if unfinished else [])
        wrong_policy = record.reason.startswith("the policy")
        if record.verdict not in (Verdict.PASS, Verdict.FAIL) or wrong_policy:
            title = f"no leak and no complaint from the kernel, from case {self.numbers[0]} on"
            results.append(self._machine(guest, title).of_bad_run(record))
        return results


def boots(names: Collection[str]) -> Iterator[Cases]:
    for suite in SUITES:
        numbers = [number for number in suite.cases if str(number) in names]
        if quick := tuple(number for number in numbers if number not in _SLOW):
            yield Cases(suite, quick)
        yield from (Cases(suite, (number,)) for number in numbers if number in _SLOW)
