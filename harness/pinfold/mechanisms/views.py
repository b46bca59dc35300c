# SPDX-License-Identifier: MIT
"""Secure memory views: each thread reaches only the memory domains of its own view."""

import shlex
from dataclasses import replace

from pinfold.build import libsmv, sysroot
from pinfold.guest.userland import Userland
from pinfold.mechanisms.mechanism import BootPlan, Files, Mechanism
from pinfold.spec import baseline
from pinfold.spec.architecture import Port
from pinfold.spec.point import Point
from pinfold.support.errors import InputError


class Views(Mechanism):
    name = "views"
    sign = b"SMV_SHARE\0"

    def link(self, point: Point, userland: Userland) -> Userland:
        automatic = point.thread_views == "on" or point.is_baseline_for(baseline.VIEWS)
        return replace(userland, thread_views=automatic)

    def add_files(self, point: Point, files: Files) -> None:
        if point.thread_views == "on" and libsmv.PRELOAD in files and "main" not in point.share:
            raise InputError(
                f"share: {point.workload} is linked dynamically, and the loader's data is in the "
                "main thread's domain. Add main to the list"
            )

    def uses_kernel(self, point: Point) -> bool:
        return point.view_switch != "none" and not point.is_baseline_for(baseline.VIEWS)

    def kernel_arguments(self, point: Point) -> list[str]:
        return ["smv.flush=1"] if point.view_switch == "flush" else []

    def prepare(self, point: Point, plan: BootPlan) -> None:
        settings = {
            f"SMV_SHARE={point.share}": point.share != Point.model_fields["share"].default,
            "SMV_THREAD_VIEWS=off": point.is_baseline_for(baseline.VIEWS),
            # libsalus reads this one too.
            "PINFOLD_ISOLATION=off": point.view_switch == "none",
            f"LD_PRELOAD=/{libsmv.PRELOAD}": libsmv.PRELOAD in plan.files,
        }
        plan.environment += [setting for setting, applies in settings.items() if applies]

    def products(self, point: Point, files: Files) -> dict[str, object]:
        architecture = point.profile.architecture
        if Port.VIEWS not in architecture.ports:
            return {}
        return {
            "libsmv": shlex.join(map(str, libsmv.link_arguments(architecture))),
            "automatic views": sysroot.folder(architecture) / libsmv.AUTOMATIC,
            "preload": sysroot.folder(architecture) / libsmv.PRELOAD,
        }
