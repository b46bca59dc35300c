# SPDX-License-Identifier: MIT
"""Debian's own nginx executable for x86-64, with its libraries: code that comes without source."""

import json
import shutil
import tempfile
from pathlib import Path

from pinfold.build import cache, debian
from pinfold.build.steps import step
from pinfold.guest.linking import OWN_LIBRARIES
from pinfold.spec.architecture import X86, Architecture
from pinfold.support.errors import InputError, SetupError
from pinfold.support.hashes import file_hash

# The oldest release that we run on, so that any toolchain's glibc is new enough.
_SUITES = ("bookworm", "bookworm-security")
# Each with the files that it gives.
_PACKAGES = {
    "nginx": ["nginx"],
    "libcrypt1": ["libcrypt.so.1"],
    "libpcre2-8-0": ["libpcre2-8.so.0"],
    "libssl3": ["libssl.so.3", "libcrypto.so.3"],
    "zlib1g": ["libz.so.1"],
}


def _download(folder: Path) -> None:
    if not debian.mirrors():
        raise SetupError("nginx comes from Debian's archive, which this host cannot reach")
    origins = {}
    for place in ("bin", OWN_LIBRARIES):
        (folder / "files" / place).mkdir(parents=True)
    with tempfile.TemporaryDirectory(dir=folder) as state:
        archive = debian.Archive(Path(state), "deb", "amd64")
        archive.update(_SUITES, "Finding nginx")
        for package, names in _PACKAGES.items():
            version = archive.versions(package)[0]
            file = archive.download(package, version, f"Downloading {package}")
            origins[package] = {"version": version, "sha256": file_hash(file)}
            step(["dpkg-deb", "--extract", file, tree := Path(state, package)])
            file.unlink()
            for name in names:
                found = next(path for path in tree.rglob(name) if path.is_file())
                shutil.copy(found, folder / "files" / (OWN_LIBRARIES if ".so" in name else "bin"))
    (folder / "origins.json").write_text(json.dumps(origins))


def _folder() -> Path:
    """Needs the network only the first time."""
    return cache.keep("nginx", cache.digest(_SUITES, _PACKAGES, OWN_LIBRARIES), _download)


def sources() -> dict[str, dict[str, str]]:
    origins: dict[str, dict[str, str]] = json.loads((_folder() / "origins.json").read_text())
    return origins


def guest_files(architecture: Architecture) -> dict[str, Path]:
    if architecture is not X86:
        raise InputError(f"nginx is for x86-64. Choose a machine such as {X86.reference_machine}")
    return {str(place): file for place, file in cache.files_under(_folder() / "files").items()}
