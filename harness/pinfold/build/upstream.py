# SPDX-License-Identifier: MIT
"""Other projects' sources: how to get them, and which versions of QEMU and Linux."""

import json
import os
import shutil
import tempfile
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from pinfold import console
from pinfold.build import cache, debian
from pinfold.build.steps import step
from pinfold.errors import SetupError


@dataclass(frozen=True)
class Upstream:
    name: str
    package: str
    kind: str
    suites: tuple[str, ...]
    series: str
    # Debian's version and the hash of its download.
    locked_version: str
    locked_sha256: str
    # For hosts without Debian's archive.
    release_url: str

    @property
    def variable(self) -> str:
        """Names a release tarball, by path or URL, to use instead."""
        return f"PINFOLD_{self.name.upper().replace('-', '_')}_SOURCE"


QEMU = Upstream(
    name="QEMU",
    package="qemu",
    kind="deb-src",
    suites=("trixie",),
    series="1:10.0.",
    locked_version="1:10.0.13+ds-0+deb13u1",
    locked_sha256="6a0888e806c2ffc0c5f0733e974f9aea55491950d3c47c98669c8b236dde59ae",
    release_url="https://download.qemu.org/qemu-10.0.13.tar.xz",
)
LINUX = Upstream(
    name="Linux",
    package="linux-source-6.12",
    kind="deb",
    suites=("bookworm-security", "trixie"),
    series="6.12.",
    locked_version="6.12.122-1~deb12u1",
    locked_sha256="d83f6bae4232144783042843fd7ce43409abc60edb74a4256581db9c8059d0ac",
    release_url="https://cdn.kernel.org/pub/linux/kernel/v6.x/linux-6.12.122.tar.xz",
)


@dataclass(frozen=True)
class Tarball:
    path: Path
    version: str
    sha256: str

    def provenance(self) -> dict[str, str]:
        return {"version": self.version, "sha256": self.sha256}


def choose_version(upstream: Upstream, available: list[str]) -> str:
    """Debian drops old point releases. `available` has the newest first."""
    if upstream.locked_version in available:
        return upstream.locked_version
    for version in available:
        if version.startswith(upstream.series):
            console.err.print(
                f"{upstream.name} {upstream.locked_version} has left Debian's archive. "
                f"Taking {version}, so counters may differ slightly from the reference results."
            )
            return version
    raise SetupError(
        f"Debian's archive offers no {upstream.package} {upstream.series}x. "
        f"Set {upstream.variable} to a release tarball"
    )


def _from_debian(upstream: Upstream, target: Path) -> tuple[str, str]:
    with tempfile.TemporaryDirectory(dir=target.parent) as state:
        archive = debian.Archive(Path(state), upstream.kind)
        archive.update(upstream.suites, f"Finding {upstream.name}")
        version = choose_version(upstream, archive.versions(upstream.package))
        file = archive.download(upstream.package, version, f"Downloading {upstream.name}")
        sha256 = cache.file_hash(file)
        if version == upstream.locked_version and sha256 != upstream.locked_sha256:
            raise SetupError(f"{file.name} has the hash {sha256}, not {upstream.locked_sha256}")
        if upstream.kind == "deb":
            step(["dpkg-deb", "--extract", file, state])
            file = Path(state) / "usr/src" / f"{upstream.package}.tar.xz"
        file.rename(target)
    return version, sha256


def _from_url(upstream: Upstream, url: str, target: Path) -> tuple[str, str]:
    try:
        with (
            console.progress(f"Fetching {url}"),
            urllib.request.urlopen(url, timeout=60) as response,
            target.open("wb") as file,
        ):
            shutil.copyfileobj(response, file)
    except OSError as error:
        raise SetupError(f"{url}: {error}. Set {upstream.variable} to a release tarball") from None
    return url.rpartition("/")[2].partition(".tar")[0], cache.file_hash(target)


def fetch(upstream: Upstream) -> Tarball:
    """Needs the network only the first time."""
    named = os.environ.get(upstream.variable, "")
    url = named if not named or "://" in named else Path(named).resolve().as_uri()

    def download(folder: Path) -> None:
        if url or not debian.mirrors():
            origin = _from_url(upstream, url or upstream.release_url, folder / "source.tar")
        else:
            origin = _from_debian(upstream, folder / "source.tar")
        (folder / "origin.json").write_text(json.dumps(origin))

    key = cache.digest(url or upstream.locked_version)
    folder = cache.artefact(f"{upstream.name.lower()}-source", key, download)
    return Tarball(folder / "source.tar", *json.loads((folder / "origin.json").read_text()))
