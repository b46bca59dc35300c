# SPDX-License-Identifier: MIT
"""Checks the arguments of a built-in workload on the host, before a guest is built for it."""

import os
import subprocess
from pathlib import Path

from pinfold.build import cache, libsalus
from pinfold.build.compiler import includes
from pinfold.build.steps import step, tool_version
from pinfold.guest.apps import header_flags
from pinfold.guest.compartments import included, upstreams
from pinfold.guest.userland import APPS_COMMON, COMMON
from pinfold.spec.architecture import X86
from pinfold.support import sources
from pinfold.support.errors import InputError
from pinfold.support.memo import per_command
from pinfold.support.sources import source


@per_command
def _option_checker(workload: Path) -> Path:
    is_launcher = workload in sources.applications().values()
    folders = [
        source(COMMON),
        *([source(APPS_COMMON)] if is_launcher else []),
        source("guest-userland/option-checker"),
    ]

    def build(into: Path) -> None:
        files = [workload, *(file for folder in folders for file in sorted(folder.glob("*.c")))]
        flags = [
            "-DONLY_CHECK_OPTIONS",
            "-D_GNU_SOURCE",
            "-ffunction-sections",
            "-Wl,--gc-sections,--wrap=main,--wrap=exit",
            # It ends before any call of our libraries.
            "-Wl,--unresolved-symbols=ignore-all",
            "-static",
            # Nor does it need a compartment's image.
            "-DSALUS_EMBED_(type,name,alignment)=extern const type name",
            *(flag for each in upstreams(workload) for flag in libsalus.search_flags(each)),
            *(header_flags(workload.parent.name, X86) if is_launcher else []),
        ]
        flags += [f"-I{folder}" for folder in (*includes(), *folders)]
        step(["cc", *flags, "-o", into / "check", *files, "-pthread", "-lm"])

    key = cache.digest(tool_version("cc"), *included([workload]), *folders, *includes())
    return cache.artefact("options", key, build) / "check"


def check_arguments(workload: str, *lists: tuple[str, ...]) -> None:
    """Has a built-in workload's own parser judge each list, on the host."""
    if any(lists) and (built_in := sources.programs().get(workload)):
        text = "".join(f"{word}\0" for args in lists if args for word in (len(args), *args))
        checker = _option_checker(built_in)
        done = subprocess.run(checker, input=os.fsencode(text), capture_output=True, check=False)
        if done.returncode:
            raise InputError(f"{workload}: {done.stderr.decode(errors='replace').rstrip()}")
