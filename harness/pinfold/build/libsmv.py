# SPDX-License-Identifier: MIT
"""The library of secure memory views, for static programs and to preload."""

import re
from pathlib import Path

from pinfold.build import cache
from pinfold.build.compiler import OWN_FLAGS, cc, key_for
from pinfold.build.steps import step
from pinfold.spec.architecture import Architecture
from pinfold.support.sources import source

# One object and no archive, since the order of its parts matters: see border.S.
STATIC = "libsmv.o"
# The calls of the headers. In an archive, they tell the rest which of them a program makes.
CALLS = "libsmv_lib.a"
AUTOMATIC = "automatic.o"
PRELOAD = "libsmv.so"
_WRAPPED = "wrapped"


def folder(architecture: Architecture) -> Path:
    code = source("guest-userland/libsmv")
    automatic = code / "automatic.c"
    files = [path for path in sorted(code.glob("*.c")) if path != automatic]
    calls = sorted(code.glob("api/*.c"))

    def build(into: Path) -> None:
        compiler = cc(architecture, *OWN_FLAGS, "-fvisibility=hidden")
        compile_to = [*compiler, "-o"]
        static = ["-fno-pie", "-fno-builtin-malloc"]
        step([*compile_to, into / STATIC, *static, "-r", code / "border.S", *files])
        step([*compile_to, into / AUTOMATIC, *static, "-c", automatic])
        step([*compiler, *static, "-c", *calls], cwd=into)
        members = [f"{path.stem}.o" for path in calls]
        step([f"{architecture.toolchain}ar", "rcsD", CALLS, *members], cwd=into)
        shared = ["-DSMV_PRELOAD", "-shared", "-fPIC", "-ftls-model=initial-exec", "-Wl,-z,now"]
        step([*compile_to, into / PRELOAD, *shared, *files, *calls, automatic])

        symbols = step([f"{architecture.toolchain}nm", "--defined-only", into / STATIC])
        (into / _WRAPPED).write_text(" ".join(re.findall(r"(?m) __wrap_(\w+)$", symbols)))

    return cache.artefact("libsmv", key_for(architecture, code), build)


def link_arguments(architecture: Architecture, automatic: bool = False) -> list[str | Path]:
    """To follow the program's own objects in a static link."""
    built = folder(architecture)
    wraps = "".join(f",--wrap={name}" for name in (built / _WRAPPED).read_text().split())
    parts = [STATIC, CALLS, *([AUTOMATIC] if automatic else [])]
    return [*(built / name for name in parts), f"-Wl{wraps}"]
