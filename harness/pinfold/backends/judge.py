# SPDX-License-Identifier: MIT
"""From what a run left behind to its record."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pinfold.backends import diagnosis
from pinfold.results.channel import Transcript
from pinfold.results.leak import Leak
from pinfold.results.record import PROGRAM_REGION, Record, Region, Verdict
from pinfold.spec.counters import METRICS, Counters
from pinfold.support.console import printable

# guest-kernel/src/kernel/incidents.c keeps a program's own words from beginning a line like these.
_COMPLAINT = re.compile(
    r"^\[ *\d+\.\d+\] ((?:Kernel panic|Internal error|Unable to handle|Oops|kernel BUG|BUG:|BUG "
    r"|watchdog: BUG:|WARNING:|UBSAN:|rcu: INFO:|INFO: task ).*?)\r?$",
    re.MULTILINE,
)
_WRONG_POLICY = re.compile(r"^\[ *\d+\.\d+\] shreds: (the policy .*?)\r?$", re.MULTILINE)
_CULPRITS = {
    "": "",
    "server": "the server: ",
    "client": "the client: ",
    "unready": "the server, before it listened: ",
}
# So many files that were not kept are named.
_MAX_NOT_KEPT = 5
_OWN_KEYS = "the program holds protection keys of its own, which left the driver"


@dataclass(frozen=True)
class Evidence:
    cores: int
    transcript: Transcript
    kernel_log: str
    # The plugin's report: None if the program did not end, or if there is no plugin.
    report: dict[str, Any] | None
    expects_report: bool
    # Host seconds after which the simulator was stopped, if it was.
    timed_out_after: float | None
    # What the simulator said, if it failed.
    simulator_error: str | None
    leaks: Sequence[Leak] = ()
    # What the hardware calls a page's tag.
    tag_name: str = "domain"
    # The number of domains, if the point names one.
    domains: int | None = None
    # A description of the instruction of which a process died, by the process.
    illegal_instructions: Mapping[int, str] = field(default_factory=dict)


def _verdict(evidence: Evidence) -> tuple[Verdict, str]:
    """The first that applies."""
    said, report = evidence.transcript, evidence.report
    complaint = _COMPLAINT.search(evidence.kernel_log)

    if evidence.simulator_error is not None:
        return Verdict.ERROR, f"the simulator failed: {evidence.simulator_error}"
    if said.init_error:
        return Verdict.ERROR, f"init failed: {said.init_error}"
    if said.cores_online not in (None, evidence.cores):
        return Verdict.ERROR, f"only {said.cores_online} of {evidence.cores} cores came online"
    if report and report["miscounted"]:
        return Verdict.ERROR, "the models and QEMU counted different numbers of instructions"
    if evidence.leaks:
        return Verdict.LEAK, evidence.leaks[0].describe(evidence.tag_name)
    # If init lived to ask the kernel, its word stands, and no text in the log can overrule it.
    if said.kernel_complained or (complaint and not said.is_complete):
        logged = complaint[1] if complaint else "the kernel is tainted"
        return Verdict.PANIC, said.complaint or logged
    # Even if the program has carried on.
    if wrong := _WRONG_POLICY.search(evidence.kernel_log):
        return Verdict.FAIL, wrong[1]
    if said.module_error:
        return Verdict.FAIL, f"a module did not load: {said.module_error}"
    if not said.is_complete:
        if evidence.timed_out_after is not None:
            stage = "running" if said.cores_online else "booting"
            return Verdict.TIMEOUT, f"still {stage} after {evidence.timed_out_after:g} s"
        if said.cores_online is None:
            return Verdict.ERROR, "the machine stopped before init ran"
        return Verdict.FAIL, "the machine was switched off before the program ended"
    if said.deadlocked or said.wait_status:
        cause = diagnosis.why_it_failed(said, evidence.kernel_log, evidence.illegal_instructions)
        return Verdict.FAIL, _CULPRITS[said.culprit] + cause
    if said.culprit:
        return (
            Verdict.FAIL,
            "the server ended, or ran for 60 s of the guest's time, without listening",
        )
    if evidence.domains and (got := said.fewest_domains):
        shortage = f"{_OWN_KEYS} {got} of the {evidence.domains} domains"
        return Verdict.FAIL, f"{shortage}. Use --domains {got} or fewer"
    if evidence.expects_report and not report:
        return Verdict.ERROR, "the models wrote no report"
    return Verdict.PASS, ""


def _core(cycles: int, raw: dict[str, int]) -> Counters:
    # A sleeping core's clock lags, so the models cannot count this. A busy one's may be ahead.
    return Counters(cycles=cycles, **raw | {"idle_cycles": max(0, cycles - raw["busy_cycles"])})


def _region(raw: dict[str, Any]) -> Region:
    cores = [_core(raw["cycles"], core) for core in raw["per_core"]]
    if not cores:
        return Region.model_validate(
            dict.fromkeys(METRICS) | {"cycles": raw["cycles"], "per_core": []}
        )
    counted = [name for name in METRICS if getattr(cores[0], name) is not None]
    totals = {name: sum(getattr(core, name) for core in cores) for name in counted}
    return Region.model_validate({**totals, "cycles": raw["cycles"], "per_core": cores})


def name_in(digits: str) -> str:
    """A report gives the guest's names in hexadecimal."""
    return bytes.fromhex(digits).decode(errors="backslashreplace")


def _add_regions(record: Record, report: dict[str, Any]) -> None:
    record.regions[PROGRAM_REGION] = _region(report["program"])
    for digits, raw in report["regions"].items():
        name = name_in(digits)
        if name == PROGRAM_REGION:
            record.warnings.append(f"the name {name!r} is taken, so its marks were ignored")
        elif not raw["balanced"]:
            record.warnings.append(f"the region {name!r} is left out: its marks do not pair up")
        else:
            record.regions[name] = _region(raw)
    if report["ignored_marks"]:
        record.warnings.append(
            f"{report['ignored_marks']} marks were ignored: a name has 1 to 255 bytes, "
            "a number is finite, and a run has at most 1,024 names of regions and 256 of numbers"
        )


def judge(evidence: Evidence) -> Record:
    said = evidence.transcript
    verdict, reason = _verdict(evidence)
    record = Record(
        verdict=verdict,
        reason=reason,
        stdout=said.stdout.decode(errors="replace"),
        stderr=said.stderr.decode(errors="replace"),
        leaks=list(evidence.leaks),
        # A leak reaches what the library took to be private.
        private=[] if evidence.leaks and said.private else said.private,
        warnings=diagnosis.warnings(said, evidence.illegal_instructions),
    )
    if said.wait_status is not None:
        code = os.waitstatus_to_exitcode(said.wait_status)
        record.exit_code = code if code >= 0 else 128 - code
    if said.fewest_domains and not evidence.domains:
        record.warnings.append(f"{_OWN_KEYS} only {said.fewest_domains} of its domains")
    refusals = [printable(f"{path} was not kept: {why}") for path, why in said.not_kept.items()]
    record.warnings += refusals[:_MAX_NOT_KEPT]
    if (more := len(refusals) - _MAX_NOT_KEPT) > 0:
        record.warnings.append(f"at least {more} more files were not kept")
    if verdict is Verdict.PASS and evidence.report:
        _add_regions(record, evidence.report)
    return record
