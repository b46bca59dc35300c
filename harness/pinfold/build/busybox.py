# SPDX-License-Identifier: MIT
"""Debian's static BusyBox, for a shell in the guest."""

import os
import tempfile
from pathlib import Path

from pinfold.build import cache, debian
from pinfold.build.steps import step
from pinfold.errors import InputError, SetupError
from pinfold.spec.architecture import ARM, X86, Architecture

VARIABLE = "PINFOLD_BUSYBOX"
_PACKAGE, _SUITES = "busybox-static", ("trixie",)
_DEBIAN_NAMES = {ARM: "armhf", X86: "amd64"}


def busybox(architecture: Architecture) -> Path:
    """Needs the network only the first time."""
    if named := os.environ.get(VARIABLE):
        if not Path(named).is_file():
            raise InputError(f"{VARIABLE}: there is no file {named!r}")
        return Path(named).resolve()

    def download(folder: Path) -> None:
        versions = []
        with tempfile.TemporaryDirectory(dir=folder) as state:
            archive = debian.Archive(Path(state), "deb", _DEBIAN_NAMES[architecture])
            if debian.mirrors():
                archive.update(_SUITES, "Finding BusyBox")
                versions = archive.versions(_PACKAGE)
            if not versions:
                raise SetupError(
                    f"a shell needs {_PACKAGE} from Debian's archive, which this host cannot "
                    f"reach. Set {VARIABLE} to a static BusyBox for {architecture.name}"
                )
            package = archive.download(_PACKAGE, versions[0], "Downloading BusyBox")
            step(["dpkg-deb", "--extract", package, state])
            Path(state, "usr/bin/busybox").rename(folder / "busybox")

    key = cache.digest(_PACKAGE, _SUITES)
    return cache.keep(f"busybox-{architecture.name}", key, download) / "busybox"
