# SPDX-License-Identifier: MIT
"""The gem5 binary that the user brings, and the firmware that it boots."""

import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from pinfold.build.cache import artefact, digest
from pinfold.build.steps import step, tool_version
from pinfold.spec.architecture import ARM
from pinfold.support import processes
from pinfold.support.errors import SetupError
from pinfold.support.hashes import file_hash
from pinfold.support.memo import per_command
from pinfold.support.sources import source

VARIABLE = "PINFOLD_GEM5"
# The scripts in gem5-configs set parameters of the TLBs and the BTB, and read their statistics.
# Both were rewritten after this release.
_RELEASE = "24.0"
NEEDED = f"gem5.opt, of gem5 {_RELEASE} built for ARM"


@dataclass(frozen=True)
class Binary:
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


@per_command
def _examine(name: str) -> Binary:
    if not (found := shutil.which(os.path.expanduser(name))):
        raise SetupError(f"{VARIABLE}: {name} is no executable file. It must name {NEEDED}")
    binary = Path(found).resolve()
    said: list[str] = []
    with tempfile.TemporaryDirectory(prefix="pinfold-") as folder:
        command = [str(binary), "--quiet", "--outdir=.", str(source("gem5-configs/identify.py"))]
        processes.run(command, said.append, cwd=Path(folder), timeout=60)
    if not (version := re.search(r"gem5 (\S+) has the ARM models", "".join(said))):
        raise SetupError(f"{VARIABLE}: {binary} is not {NEEDED}\n{''.join(said[-5:])}".rstrip())
    if not version[1].startswith(f"{_RELEASE}."):
        raise SetupError(
            f"{VARIABLE}: {binary} is gem5 {version[1]}, and only {_RELEASE}.x can be used. "
            "Build gem5.opt for ARM from the tag v24.0.0.1"
        )
    return Binary(binary, version[1], file_hash(binary))


def find_gem5() -> Binary:
    return _examine(named() or "")


def build_firmware() -> Path:
    stub = source("gem5-configs/boot.S")

    def build(folder: Path) -> None:
        link = ["-nostdlib", "-static", "-no-pie", "-Wl,-Ttext=0,--build-id=none"]
        step([ARM.cc, *link, "-o", folder / "boot.elf", stub])

    return artefact("firmware", digest(tool_version(ARM.cc), stub), build) / "boot.elf"
