# SPDX-License-Identifier: MIT
"""What pinfold test finds, whichever kind of test it ran."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Protocol, Self

from pinfold.boot.guest import Guest
from pinfold.results.record import Record, Verdict
from pinfold.spec.options.shreds import DRIVER, MPROTECT
from pinfold.spec.point import Point


class Outcome(StrEnum):
    PASSED = "passed"
    SKIPPED = "skipped"
    # It failed, since the mechanism does not stop what it tries.
    EXPECTED = "xfailed"
    FAILED = "failed"
    # The testbed's own fault.
    ERROR = "error"


@dataclass(frozen=True)
class Result:
    point: str
    # A case's number, a test's name, or "machine" for what no one case is to blame for.
    name: str
    title: str
    outcome: Outcome = Outcome.PASSED
    detail: str = ""
    logs: str | None = None
    # The option that runs it again, by its parameter's name, with its value.
    selection: tuple[str, str] = ("case", "")
    # For a leak, the lines that tell how it came about.
    report: tuple[str, ...] = ()

    def having(self, outcome: Outcome, detail: str = "") -> Self:
        return replace(self, outcome=outcome, detail=detail)

    def of_bad_run(self, record: Record) -> Self:
        outcome = Outcome.ERROR if record.verdict.exit_status > 1 else Outcome.FAILED
        detail = f"{record.verdict}: {record.reason}"
        report = tuple(record.leaks[0].details()) if record.leaks else ()
        return replace(self, outcome=outcome, detail=detail, logs=record.logs, report=report)


class Boot(Protocol):
    """Tests that start in one boot of a guest."""

    @property
    def needs_driver(self) -> bool:
        """If not, it runs under only one of the policies and numbers of domains."""

    def prepare(self, guest: Guest) -> Guest:
        """Return the guest that runs them, to debug. Raises InputError if there is none."""

    def run(self, guest: Guest, logs: Path) -> list[Result]: ...


def label(point: Point) -> str:
    machine, cores = Path(point.machine).stem, f"cores={point.cores}"
    if point.mechanism == MPROTECT:
        return f"{machine} {MPROTECT} {cores}"
    library = "" if point.mechanism == DRIVER else f" {point.mechanism}"
    return f"{machine}{library} {Path(point.policy).name} {cores} domains={point.domain_count}"


def exit_status(results: Collection[Result]) -> int:
    """Skips alone are no pass."""
    outcomes = {result.outcome for result in results}
    if Outcome.ERROR in outcomes:
        return Verdict.ERROR.exit_status
    ran = outcomes & {Outcome.PASSED, Outcome.EXPECTED}
    return 0 if ran and Outcome.FAILED not in outcomes else 1
