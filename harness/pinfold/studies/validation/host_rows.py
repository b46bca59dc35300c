# SPDX-License-Identifier: MIT
"""A row of the comparison with the host: one command, which runs unchanged on both sides."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from pinfold.build import cache
from pinfold.build.compiler import OWN_FLAGS, c_library, cc, key_for
from pinfold.build.steps import step
from pinfold.spec.architecture import X86
from pinfold.spec.point import Point
from pinfold.studies.validation import native
from pinfold.studies.validation.host_pairs import Pair
from pinfold.studies.validation.host_programs import Program
from pinfold.studies.validation.native import Times
from pinfold.support.sources import source

# Libraries choose their routines by the CPU. These settings leave both sides the same choice, by
# hiding what a guest may lack and by fixing the thresholds that glibc takes from the caches' sizes.
_GLIBC = {
    "cpu.hwcaps": "-AVX512F,-AVX512VL,-AVX512BW,-AVX512DQ,-AVX512CD,-ERMS,-FSRM,-RTM",
    "cpu.x86_non_temporal_threshold": 1 << 24,
}
# CPUID leaf 7 gives these bits in EBX and ECX: AVX-512, SHA, VAES and VPCLMULQDQ.
_HIDDEN_FROM_OPENSSL = sum(1 << bit for bit in (16, 17, 21, 29, 30, 31, 32 + 9, 32 + 10))
_ENVIRONMENT = {
    "GLIBC_TUNABLES": ":".join(f"glibc.{name}={value}" for name, value in _GLIBC.items()),
    "OPENSSL_ia32cap": f":~{_HIDDEN_FROM_OPENSSL:#x}",
    "OPENSSL_CONF": "/dev/null",
    "PERL_HASH_SEED": "0",
}
_ENV = "/usr/bin/env"
# A program's short run has an eighth of its size. A pair counts the quickest eighth of its rounds.
_SHORT_SHARE = _QUICKEST_SHARE = 8


def _build(name: str, files: Sequence[Path], *libraries: str) -> Path:
    common = source("guest-userland/workloads/common")
    shared = [common / f"{part}.c" for part in ("options", "threads", "timing", "workload")]

    def build(into: Path) -> None:
        step(cc(X86, *OWN_FLAGS, f"-I{common}", "-o", into / name, *files, *shared, *libraries))

    key = key_for(X86, c_library(X86), common, source("guest-userland/validation"), name)
    return cache.artefact("validation", key, build) / name


def parse_times(printed: str) -> Times:
    return {name: float(ns) for name, ns in re.findall(r"(?m)^(\w+) ([\d.]+|inf)$", printed)}


@dataclass(frozen=True)
class Row:
    name: str
    # The command runs in the folder that holds its inputs. In the guest, that is the root.
    command: list[str]
    folder: Path
    # The guest needs these files. Those from outside the folder keep their paths.
    files: Sequence[Path]
    # This gives the figure that is compared, from the times that each run printed.
    figure: Callable[[Sequence[Times]], float]
    cores: int = 1

    def _words(self) -> list[str]:
        return ["-i", *(f"{name}={value}" for name, value in _ENVIRONMENT.items()), *self.command]

    def time_on_host(self) -> Times:
        return parse_times(native.run([_ENV, *self._words()], self.name, self.folder))

    def point(self, machine: Mapping[str, object]) -> Point:
        """`machine` holds the options that describe the machine."""
        files = [
            (file.name if file.parent == self.folder else str(file), str(file))
            for file in self.files
        ]
        options = {"workload": _ENV, "args": self._words(), "files": files, "cores": self.cores}
        return Point.parse({**options, "policy": "none", "checker": "off", **machine})


def _link(program: Path, folder: Path) -> Path:
    """Put one of our programs beside the inputs, where it has the same name on both sides."""
    if not (link := folder / program.name).exists():
        link.symlink_to(program)
    return link


def overhead_percent(rounds: Sequence[Times]) -> float:
    """Return the median overhead in the quickest rounds, or NaN if no round timed both sides.

    The two sides of one round met the same clock and the same neighbours. The least time of each
    side may come from different rounds, and a small overhead would drown in their difference.
    """
    whole = [each for each in rounds if math.isfinite(each["plain"] + each["isolated"])]
    whole.sort(key=lambda each: each["plain"] * each["isolated"])
    quickest = whole[: math.ceil(len(whole) / _QUICKEST_SHARE)]
    return 100 * median([each["isolated"] / each["plain"] - 1 for each in quickest] or [math.nan])


def of_pair(pair: Pair, folder: Path) -> Row:
    files = sorted(source("guest-userland/validation/pairs").glob("*.c"))
    program = _link(_build("pairs", files, "-lz", "-l:libcrypto.so.3", "-lm"), folder)
    command = [f"./{program.name}", *pair.arguments()]
    return Row(pair.name, command, folder, [program], overhead_percent, pair.threads)


def milliseconds(rounds: Sequence[Times]) -> float:
    """The difference leaves out the start of a process, which each kernel does in its own way."""
    times = native.least(rounds)
    return (times["long"] - times["short"]) / 1e6


def of_program(program: Program, folder: Path) -> Row:
    assert program.executable
    stopwatch = _build("stopwatch", [source("guest-userland/validation/stopwatch.c")])
    command, files = ["./stopwatch"], [_link(stopwatch, folder), Path(program.executable)]
    short = program.size // _SHORT_SHARE
    for name, size in (("cold", short), ("short", short), ("long", program.size)):
        arguments, inputs = program.prepare(size, folder)
        command += [name, str(program.exit_status), program.executable, *arguments, ";"]
        files += inputs
    return Row(program.name, command, folder, files, milliseconds)
