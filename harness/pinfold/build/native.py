# SPDX-License-Identifier: MIT
"""What a run on the host needs beside its program: see guest-userland/native."""

from pathlib import Path

from pinfold.build import cache
from pinfold.build.compiler import OWN_FLAGS, c_library, cc, key_for
from pinfold.build.steps import step
from pinfold.spec.architecture import X86
from pinfold.support.memo import per_command
from pinfold.support.sources import source

_ON_ITS_OWN = [
    *("-fPIE", "-mgeneral-regs-only", "-fno-stack-protector", "-fcf-protection=none"),
    *("-nostdlib", "-static", "-no-pie", "-Wl,--build-id=none,--no-relax"),
]


@per_command
def tools() -> Path:
    """Return the folder with the launcher, the recorder and cores.o."""
    folder = source("guest-userland/native")

    def build(into: Path) -> None:
        for name, made, flags in (
            ("launcher.c", "launcher", ["-static"]),
            ("recorder.c", "recorder", [*_ON_ITS_OWN, f"-T{folder}/recorder.ld"]),
            ("cores.c", "cores.o", ["-c"]),
        ):
            step(cc(X86, *OWN_FLAGS, *flags, "-o", into / made, folder / name))

    return cache.artefact("native", key_for(X86, c_library(X86), _ON_ITS_OWN, folder), build)


def link_arguments() -> list[str | Path]:
    """Return what shows a program only the cores that it was given."""
    return [tools() / "cores.o", "-Wl,--wrap=sysconf,--wrap=get_nprocs"]
