# SPDX-License-Identifier: MIT
"""Shreds: pieces of a program that alone can reach their pool of memory."""

import re

from pinfold.build import sysroot
from pinfold.guest import policy
from pinfold.guest.module import DRIVER
from pinfold.mechanisms.mechanism import BootPlan, Files, Mechanism
from pinfold.results.channel import Transcript
from pinfold.results.record import Record
from pinfold.spec.options.shreds import WITH_ADDRESS_SPACES
from pinfold.spec.point import Point


class Shreds(Mechanism):
    name = "shreds"
    sign: bytes = b"/dev/shreds\0"

    def prepare(self, point: Point, plan: BootPlan) -> None:
        if DRIVER not in plan.files:
            return
        name = policy.USERS if point.users_policy else point.policy
        plan.parameters[DRIVER] = (
            f"policy={name} domains={point.domain_count} flush={point.flush} open={point.open} "
            f"address_spaces={point.address_spaces} seed={point.seed} trace={plan.tracing:d}"
        )

    def interpret(self, point: Point, files: Files, said: Transcript, record: Record) -> None:
        if point.effective().address_spaces > 1:
            record.enforced_by = WITH_ADDRESS_SPACES
        trapped = re.search("undefined instruction|invalid opcode", record.reason)
        if point.users_policy and DRIVER in files and trapped:
            record.warnings.append(
                "a policy traps like this at an index past the end of an array. kernel.log names "
                "the function"
            )

    def products(self, point: Point, files: Files) -> dict[str, object]:
        user_mode = point.has_user_mode_library
        libshred = sysroot.libshred(point.profile.architecture, user_mode=user_mode)
        return {"driver": files.get(DRIVER), "libshred": libshred}
