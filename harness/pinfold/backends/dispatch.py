# SPDX-License-Identifier: MIT
"""Runs one guest on the back end that its point names."""

from pathlib import Path

from pinfold.boot.guest import Guest
from pinfold.results.provenance import Provenance
from pinfold.results.record import Record, Verdict
from pinfold.spec.backend import Feature, offering
from pinfold.spec.options.shreds import DRIVER
from pinfold.spec.point import Point
from pinfold.support.errors import InputError


def check_traceable(point: Point) -> None:
    if not point.offers(Feature.MODELS):
        able = " or ".join(offering(Feature.MODELS))
        raise InputError(f"trace: only the back end {able} records one, and not {point.backend}")
    if point.mechanism != DRIVER:
        raise InputError(f"trace: only the driver records one, and not {point.mechanism}")
    if point.policy == "none":
        raise InputError("trace: under the policy none, no shred reaches the driver. Use another")


def run_guest(guest: Guest, logs: Path | None = None, trace: Path | None = None) -> Record:
    """Writes the raw logs to `logs` and the driver's events to `trace`, if those are given."""
    if trace:
        check_traceable(guest.point)
    if reason := guest.why_unsupported():
        if logs:
            logs.mkdir(parents=True, exist_ok=True)
        provenance = Provenance(point=guest.point.model_dump())
        return Record(
            verdict=Verdict.UNSUPPORTED,
            reason=reason,
            enforced_by=guest.point.mechanism,
            provenance=provenance,
        )
    assert guest.simulator
    record = guest.simulator.run(guest, logs, trace)
    if guest.point.cpu_model != guest.point.effective().cpu_model:
        record.warnings.append("only gem5 has CPU models. On QEMU the profile decides")
    if trace:
        record.warnings.append("tracing disturbs the cycles. Take them from a run without --trace")
    return record
