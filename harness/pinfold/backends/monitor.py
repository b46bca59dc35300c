# SPDX-License-Identifier: MIT
"""What the multi-variant monitor logged, for a run's record."""

import re
from pathlib import Path

from pinfold.build import mvee
from pinfold.record import Record, Verdict
from pinfold.spec.accesses import parse_log

# By the monitor's word for it: its exit status, as in monitor.h, and our verdict.
_STOPS = {
    "divergence": (121, Verdict.FAIL),
    "refused": (122, Verdict.UNSUPPORTED),
    "error": (123, Verdict.ERROR),
}
_STOPPED = re.compile(rf"mvee: (({'|'.join(_STOPS)}): .*)\n")


def add_findings(record: Record, log: str, program: Path) -> None:
    record.accesses = parse_log(log)
    mvee.add_lines(record.accesses, program)
    stops = _STOPPED.findall(log)
    if record.verdict is not Verdict.FAIL or not stops:
        return
    reason, kind = stops[-1]
    status, verdict = _STOPS[kind]
    if record.exit_code == status:
        record.verdict, record.reason = verdict, reason
