# SPDX-License-Identifier: MIT
"""The Debian packages that the host needs, as packages.txt lists them."""

import subprocess
from functools import cache
from importlib.resources import files
from typing import NamedTuple


class Package(NamedTuple):
    name: str
    # "run" for every guest, "llvm" for what Clang compiles, an architecture's name, or "test".
    need: str
    # A shell command that succeeds if the package is installed.
    probe: str

    def is_installed(self) -> bool:
        done = subprocess.run(self.probe, shell=True, capture_output=True, check=False)
        return done.returncode == 0


@cache
def listed() -> list[Package]:
    lines = (files("pinfold") / "packages.txt").read_text().splitlines()
    return [Package(*line.split(maxsplit=2)) for line in lines if not line.startswith("#")]


def missing(need: str) -> list[str]:
    """Return the names of the packages with this need that are not installed."""
    return [each.name for each in listed() if each.need == need and not each.is_installed()]


def install_command(names: list[str]) -> str:
    return f"sudo apt-get install --no-install-recommends {' '.join(names)}"
