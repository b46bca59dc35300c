# SPDX-License-Identifier: MIT
"""Debian's static BusyBox and Bash, for scripts in the guest. Each is downloaded once."""

import os
import tempfile
from pathlib import Path

from pinfold.build import cache, debian
from pinfold.build.steps import step
from pinfold.spec.architecture import ARM, X86, Architecture
from pinfold.support.errors import InputError, SetupError

_SUITES = ("trixie",)
_DEBIAN_NAMES = {ARM: "armhf", X86: "amd64"}


def _tool(name: str, file: str, architecture: Architecture) -> Path:
    variable, package = f"PINFOLD_{name.upper()}", f"{name}-static"
    if named := os.environ.get(variable):
        if not Path(named).is_file():
            raise InputError(f"{variable}: there is no file {named!r}")
        return Path(named).resolve()

    def download(folder: Path) -> None:
        versions = []
        with tempfile.TemporaryDirectory(dir=folder) as state:
            archive = debian.Archive(Path(state), "deb", _DEBIAN_NAMES[architecture])
            if debian.mirrors():
                archive.update(_SUITES, f"Finding {package}")
                versions = archive.versions(package)
            if not versions:
                raise SetupError(
                    f"a shell needs {package} from Debian's archive, which this host cannot "
                    f"reach. Set {variable} to a static {name} for {architecture.name}"
                )
            downloaded = archive.download(package, versions[0], f"Downloading {package}")
            step(["dpkg-deb", "--extract", downloaded, state])
            Path(state, file).rename(folder / name)

    key = cache.digest(package, _SUITES)
    return cache.keep(f"{name}-{architecture.name}", key, download) / name


def busybox(architecture: Architecture) -> Path:
    return _tool("busybox", "usr/bin/busybox", architecture)


def bash(architecture: Architecture) -> Path:
    return _tool("bash", "usr/bin/bash-static", architecture)
