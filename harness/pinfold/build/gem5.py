# SPDX-License-Identifier: MIT
"""The gem5 binary that the user brings, and the firmware that it boots."""

import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from pinfold import processes
from pinfold.build.cache import artefact, digest, file_hash
from pinfold.build.steps import step, tool_version
from pinfold.errors import SetupError
from pinfold.memo import per_command
from pinfold.sources import source
from pinfold.spec.architecture import ARM
from pinfold.spec.point import Point

VARIABLE = "PINFOLD_GEM5"
# As many as its GICv2 has interfaces.
MAX_CORES = 8
# The scripts in gem5-configs set parameters of the TLBs and the BTB, and read their statistics.
# Both were rewritten after this release.
_RELEASE = "24.0"
_NEEDED = f"gem5.opt, of gem5 {_RELEASE} built for ARM"


@dataclass(frozen=True)
class Gem5:
    binary: Path
    version: str
    sha256: str

    def provenance(self) -> dict[str, str]:
        return {
            "version": self.version,
            "sha256": self.sha256,
            "configs": digest(source("gem5-configs")),
        }


def named() -> str | None:
    return os.environ.get(VARIABLE) or None


def why_unsupported(point: Point) -> str | None:
    if point.backend != "gem5":
        return None
    if point.profile.architecture is not ARM:
        return "gem5 has no protection keys. Use an ARM machine, or --backend qemu"
    if point.kernel_image:
        return "gem5 boots a vmlinux, and not a compressed image. Use --kernel-tree"
    if point.checker == "hunt":
        return "gem5 has no checker, and so cannot hunt. Use --backend qemu"
    if point.cores > MAX_CORES:
        return f"gem5's board has at most {MAX_CORES} cores, not {point.cores}"
    if point.mitigations_in_use != "off":
        return (
            "Linux chooses mitigations by a core's identity, which gem5 lacks. Use --backend qemu"
        )
    if not named():
        return f"there is no gem5. Set {VARIABLE} to {_NEEDED}"
    return None


@per_command
def _examine(name: str) -> Gem5:
    if not (found := shutil.which(os.path.expanduser(name))):
        raise SetupError(f"{VARIABLE}: {name} is no executable file. It must name {_NEEDED}")
    binary = Path(found).resolve()
    said: list[str] = []
    with tempfile.TemporaryDirectory(prefix="pinfold-") as folder:
        command = [str(binary), "--quiet", "--outdir=.", str(source("gem5-configs/identify.py"))]
        processes.run(command, said.append, cwd=Path(folder), timeout=60)
    if not (version := re.search(r"gem5 (\S+) has the ARM models", "".join(said))):
        raise SetupError(f"{VARIABLE}: {binary} is not {_NEEDED}\n{''.join(said[-5:])}".rstrip())
    if not version[1].startswith(f"{_RELEASE}."):
        raise SetupError(
            f"{VARIABLE}: {binary} is gem5 {version[1]}, and only {_RELEASE}.x can be used. "
            "Build gem5.opt for ARM from the tag v24.0.0.1"
        )
    return Gem5(binary, version[1], file_hash(binary))


def find_gem5() -> Gem5:
    return _examine(named() or "")


def build_firmware() -> Path:
    stub = source("gem5-configs/boot.S")

    def build(folder: Path) -> None:
        link = ["-nostdlib", "-static", "-no-pie", "-Wl,-Ttext=0,--build-id=none"]
        step([ARM.cc, *link, "-o", folder / "boot.elf", stub])

    return artefact("firmware", digest(tool_version(ARM.cc), stub), build) / "boot.elf"
