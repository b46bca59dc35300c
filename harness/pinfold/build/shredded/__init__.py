# SPDX-License-Identifier: MIT
"""The Shreds paper's five applications. docs/results/applications.md describes them."""

from pathlib import Path

from pinfold.build import cache, sysroot
from pinfold.build.shredded import curl, lighttpd, minizip, openssh, openssl
from pinfold.build.shredded.builds import Builds
from pinfold.build.upstream import Upstream
from pinfold.spec.architecture import Architecture

# In the order of its Table II.
RECIPES = {
    "curl": curl.RECIPE,
    "minizip": minizip.RECIPE,
    "openssh": openssh.RECIPE,
    "openssl": openssl.RECIPE,
    "lighttpd": lighttpd.RECIPE,
}
# Whose vanilla build is at the other end of a task's connection.
_PEERS = {"curl": "lighttpd", "openssh": "openssh"}


def builds(architecture: Architecture, name: str) -> Builds:
    return Builds(name, RECIPES[name], architecture)


def sources(name: str) -> tuple[Upstream, ...]:
    return tuple(RECIPES[each].source for each in dict.fromkeys((name, _PEERS.get(name, name))))


def guest_files(architecture: Architecture, name: str) -> dict[str, Path]:
    """By path in the guest."""
    folders = [builds(architecture, name).compiled()]
    if name in _PEERS:
        folders.append(builds(architecture, _PEERS[name]).vanilla())
    found = (each for folder in folders for each in cache.files_under(folder / "bin").items())
    probe = sysroot.folder(architecture) / sysroot.HELPERS / "probe.so"
    return {f"bin/{place}": file for place, file in found} | {"bin/probe.so": probe}
