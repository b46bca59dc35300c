# SPDX-License-Identifier: MIT
"""Runs one guest on the back end that its point names."""

import re
from pathlib import Path

from pinfold.backends import gem5, qemu
from pinfold.build.guest import Guest
from pinfold.errors import InputError
from pinfold.record import Record, Verdict
from pinfold.spec.point import Point


def check_traceable(point: Point) -> None:
    if point.backend != "qemu":
        raise InputError(f"trace: only the back end qemu records one, and not {point.backend}")
    if point.policy == "none":
        raise InputError("trace: under the policy none, no shred reaches the driver. Use another")


def run_guest(guest: Guest, logs: Path | None = None, trace: Path | None = None) -> Record:
    """Writes the raw logs to `logs` and the driver's events to `trace`, if those are given."""
    if trace:
        check_traceable(guest.point)
    if reason := guest.why_unsupported():
        if logs:
            logs.mkdir(parents=True, exist_ok=True)
        provenance = {"point": guest.point.model_dump()}
        return Record(verdict=Verdict.UNSUPPORTED, reason=reason, provenance=provenance)
    if guest.point.backend == "gem5":
        return gem5.run_guest(guest, logs)
    record = qemu.run_guest(guest, logs, trace=trace)
    if guest.point.cpu_model != Point.model_fields["cpu_model"].default:
        record.warnings.append("only gem5 has CPU models. On QEMU the profile decides")
    if guest.point.users_policy and re.search(
        "undefined instruction|invalid opcode", record.reason
    ):
        record.warnings.append(
            "a policy traps like this at an index past the end of an array. kernel.log names the "
            "function"
        )
    return record
