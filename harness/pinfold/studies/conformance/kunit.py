# SPDX-License-Identifier: MIT
"""Runs a kernel's KUnit suites, which it does as it boots, and reads their results from its log."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from pinfold.backends.dispatch import run_guest
from pinfold.boot.guest import Guest
from pinfold.results.record import Verdict
from pinfold.studies.conformance.results import Outcome, Result, label
from pinfold.support.errors import InputError

FRAGMENT = "kunit"

# Documentation/dev-tools/ktap.rst has the format. A case is indented once, and its suite is not.
_STAMP = re.compile(r"^\[ *\d+\.\d+\] ")
_SUITE = re.compile(r"    # Subtest: (.*)")
_RESULT = re.compile(r"(    )?(not )?ok \d+ (?:- )?(.*?)(?: # (SKIP) ?(.*))?")
_COMPLAINT = re.compile(r" +# .*?: (.*(?:FAILED|failed|timed out).*)")


def parse_log(log: str) -> Iterator[tuple[str, Outcome, str]]:
    """Yield each case as "suite.case". A suite appears only if its cases do not explain it."""
    suite, complaints = "", list[str]()
    outcomes: list[Outcome] = []
    for line in (_STAMP.sub("", each) for each in log.splitlines()):
        if found := _SUITE.fullmatch(line):
            suite, outcomes = found[1], []
        elif found := _COMPLAINT.fullmatch(line):
            complaints.append(found[1])
        elif found := _RESULT.fullmatch(line):
            is_case, failed, name, skipped, reason = found.groups()
            outcome = Outcome.FAILED if failed else Outcome.SKIPPED if skipped else Outcome.PASSED
            detail = complaints[0] if failed and complaints else reason or ""
            if is_case:
                outcomes.append(outcome)
                yield f"{suite}.{name}", outcome, detail
            elif not outcomes or (failed and outcome not in outcomes):
                yield name, outcome, detail
            complaints.clear()


@dataclass(frozen=True)
class Suites:
    # Of "suite" or "suite.case", in which * and ? are wildcards.
    pattern: str
    needs_driver = False

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w.*?-]{1,200}", self.pattern, re.ASCII):
            raise InputError(
                f"kunit: {self.pattern!r} is no suite's name. Give one such as list-kunit-test, or "
                "a pattern such as 'list*'"
            )

    def prepare(self, guest: Guest) -> Guest:
        arguments = ("kunit.enable=1", "kunit.autorun=1", f"kunit.filter_glob={self.pattern}")
        return replace(guest, further_arguments=arguments)

    def run(self, guest: Guest, logs: Path) -> list[Result]:
        folder = logs / f"kunit-{self.pattern}"
        record = run_guest(self.prepare(guest), folder)
        point, selection = label(guest.point), ("kunit", self.pattern)
        whole = Result(point, self.pattern, "KUnit", logs=record.logs, selection=selection)

        log = (folder / "kernel.log").read_text(errors="replace")
        results = [
            replace(whole, name=name, selection=("kunit", name.replace(" ", "?"))).having(
                outcome, detail
            )
            for name, outcome, detail in parse_log(log)
        ]
        if record.verdict is not Verdict.PASS:
            return [*results, whole.of_bad_run(record)]
        nothing = "this kernel has no such suite. Add what it depends on with --kernel-config"
        return results or [whole.having(Outcome.FAILED, nothing)]
