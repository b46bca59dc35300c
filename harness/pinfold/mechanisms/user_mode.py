# SPDX-License-Identifier: MIT
"""Shreds with no driver: a library enforces them, by protection keys or by page protection."""

from dataclasses import replace
from pathlib import Path

from pinfold.guest import policy
from pinfold.guest.program import is_compiled_here
from pinfold.guest.userland import Userland
from pinfold.mechanisms.mechanism import BootPlan, Files, Mechanism
from pinfold.mechanisms.ports import is_from_scompiler
from pinfold.mechanisms.shreds import Shreds
from pinfold.results.channel import Transcript
from pinfold.results.record import Record
from pinfold.spec.architecture import X86
from pinfold.spec.options.shreds import DRIVER, MPROTECT, PKEYS, eviction_rate
from pinfold.spec.point import Point
from pinfold.support.errors import InputError

# Text that the library leaves in a program.
_SIGN = b"libshred-user: \0"


def _has_other_library(point: Point, program: Path) -> bool:
    """Return whether the program would run under another mechanism than the result names."""
    data = program.read_bytes()
    if not point.has_user_mode_library:
        return _SIGN in data
    return _SIGN not in data and Shreds.sign in data


def _policy_place(point: Point) -> str:
    name = policy.USERS if point.users_policy else point.policy.partition(":")[0]
    return f"pinfold/policies/{name}"


def _opens_to_all(point: Point) -> str | None:
    """Return what opens a pool to every thread, if anything does."""
    if point.mechanism == MPROTECT and point.policy != "none":
        return "page protection"
    rate = eviction_rate(point.policy)
    return "libmpk's fallback" if rate is not None and rate < 100 else None


class UserModeShreds(Mechanism):
    name = "user-mode shreds"

    def why_unsupported(self, point: Point) -> str | None:
        if point.mechanism == PKEYS and not point.profile.architecture.has_keys:
            return (
                f"pkeys needs rights that user code can write, and on {point.machine} only the "
                f"kernel can write DACR. Choose a machine such as {X86.reference_machine}"
            )
        if point.mechanism != DRIVER and is_from_scompiler(point):
            return f"{point.workload} is built by pinfold cc, whose programs need the driver"
        return None

    def link(self, point: Point, userland: Userland) -> Userland:
        return replace(userland, user_mode=point.has_user_mode_library)

    def add_files(self, point: Point, files: Files) -> None:
        if self.why_unsupported(point):
            return
        if not is_compiled_here(point.workload) and _has_other_library(point, files["program"]):
            raise InputError(
                f"mechanism: {point.workload} was not built for {point.mechanism}. Give its .c "
                "file or Makefile, or link it with the libshred that `pinfold build --mechanism "
                f"{point.mechanism}` names. A program from pinfold cc needs the driver"
            )
        if file := point.policy_in_library:
            files[_policy_place(point)] = policy.for_the_library(file, point.profile.architecture)

    def prepare(self, point: Point, plan: BootPlan) -> None:
        if not point.has_user_mode_library:
            return
        file = point.policy_in_library and f"/{_policy_place(point)}"
        settings = {
            "MECHANISM": MPROTECT if point.mechanism == DRIVER else point.mechanism,
            "POLICY": "none" if point.policy == "none" else file,
            "DOMAINS": point.domains,
            "EVICTION_RATE": eviction_rate(point.policy),
            "SEED": point.seed,
        }
        plan.environment += [f"SHRED_{k}={v}" for k, v in settings.items() if v is not None]

    def interpret(self, point: Point, files: Files, said: Transcript, record: Record) -> None:
        if point.mechanism == DRIVER:
            return
        record.enforced_by = point.mechanism
        if cause := _opens_to_all(point):
            record.enforced_by += ", open to all threads"
            record.warnings.append(f"{cause} opens a pool to all threads while one is in its shred")
        if point.policy_in_library:
            loaded = files[_policy_place(point)]
            if point.open == "fault" or (point.open == "policy" and policy.opens_at_fault(loaded)):
                record.warnings.append("pkeys opens a pool at entry, and never at a fault")
            if point.flush != "policy":
                record.warnings.append("under pkeys Linux chooses the flush, so flush is ignored")

    def products(self, point: Point, files: Files) -> dict[str, object]:
        return {"policy": files[place]} if (place := _policy_place(point)) in files else {}
