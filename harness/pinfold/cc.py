# SPDX-License-Identifier: MIT
"""`pinfold cc` and `shred-cc`: the S-compiler for the guest that the arguments name."""

import subprocess
import sys

from pinfold.build import scompiler
from pinfold.spec.architecture import ARCHITECTURES, ARM, ARM64, X86, Architecture, Port
from pinfold.support import console
from pinfold.support.errors import InputError, PinfoldError

_CHOOSERS = ("--machine", "--target", "-target")


def _architecture(option: str, value: str) -> Architecture:
    if option == "--machine":
        from pinfold.spec.point import Point

        return Point.parse({"workload": "micro", "machine": value}).profile.architecture
    if "64" not in value and value.startswith(("arm", "thumb")):
        return ARM
    if value.startswith(("x86_64", "x86-64", "amd64")):
        return X86
    if value.startswith(("aarch64", "arm64")):
        return ARM64
    able = (each for each in ARCHITECTURES.values() if Port.SCOMPILER in each.ports)
    targets = " and ".join(each.toolchain.rstrip("-") for each in able)
    raise InputError(f"no guest has the target {value!r}. There are {targets}")


def compile_with(arguments: list[str]) -> int:
    architecture, rest, words = ARM, [], iter(arguments)
    for word in words:
        option, _, value = word.partition("=")
        if option not in _CHOOSERS:
            rest.append(word)
        elif value := value or next(words, ""):
            architecture = _architecture(option, value)
        else:
            raise InputError(f"{option} needs a value")
    if reason := architecture.why_not(Port.SCOMPILER):
        raise InputError(reason)
    if rest == ["--print-driver"]:
        print(*scompiler.shred_cc(architecture))
        return 0
    return subprocess.call([*scompiler.shred_cc(architecture), *rest], close_fds=False)


def main() -> None:
    try:
        sys.exit(compile_with(sys.argv[1:]))
    except PinfoldError as error:
        console.err.print(f"error: {error}")
        sys.exit(error.exit_status)
