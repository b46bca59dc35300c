# SPDX-License-Identifier: MIT
"""Other projects' sources: how to get the versions that upstream.lock names."""

import json
import os
import re
import tempfile
import tomllib
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pinfold.build import cache, debian, worktree
from pinfold.build.download import Tarball, download, release_name
from pinfold.build.steps import step
from pinfold.support import console
from pinfold.support.cache_root import cache_root
from pinfold.support.errors import SetupError
from pinfold.support.hashes import file_hash
from pinfold.support.sources import source


@dataclass(frozen=True)
class Upstream:
    name: str
    # Debian's package, its kind ("deb" or "deb-src"), and the suites in which to look for it.
    package: str
    kind: str
    suites: tuple[str, ...]
    # If Debian has dropped the locked version, one that begins like this may take its place.
    series: str
    # Debian's version and the hash of its download.
    locked_version: str
    locked_sha256: str
    # For hosts without Debian's archive.
    release_url: str
    # Whether Debian's download is that very file, so that the locked hash holds for both.
    release_is_locked: bool = False
    # Our patch, or the folder of our series. A substitute for the locked version must fit it.
    patches: str | None = None

    @property
    def variable(self) -> str:
        """Names a release tarball, by path or URL, to use instead."""
        return f"PINFOLD_{self.name.upper().replace('-', '_')}_SOURCE"

    @property
    def cache_kind(self) -> str:
        return f"{self.name.lower()}-source"


def _locked() -> dict[str, Upstream]:
    tables = tomllib.loads(source("upstream.lock").read_text())
    return {
        name: Upstream(name, **keys | {"suites": tuple(keys["suites"])})
        for name, keys in tables.items()
    }


LOCKED = _locked()
QEMU = LOCKED["QEMU"]
LINUX = LOCKED["Linux"]


def _release(version: str) -> str:
    """Return a Debian version without Debian's own revision."""
    return re.sub(r"-[^-]*$", "", version)


def candidates(upstream: Upstream, available: list[str]) -> list[str]:
    """Return the versions to try, the best first. `available` has the newest first."""
    if upstream.locked_version in available:
        return [upstream.locked_version]
    in_series = [version for version in available if version.startswith(upstream.series)]
    return sorted(in_series, key=lambda each: _release(each) != _release(upstream.locked_version))


def fits(upstream: Upstream, tarball: Tarball) -> bool:
    if not upstream.patches:
        return True
    ours = source(upstream.patches)
    return worktree.fits(worktree.series(ours) if ours.is_dir() else [ours], tarball)


def _tarball_in(folder: Path) -> Tarball:
    return Tarball(folder / "source.tar", *json.loads((folder / "origin.json").read_text()))


def _from_url(upstream: Upstream, url: str, key: str) -> Tarball:
    is_locked = upstream.release_is_locked and url == upstream.release_url

    def fill(folder: Path) -> None:
        try:
            download(url, folder / "source.tar", upstream.locked_sha256 if is_locked else None)
        except SetupError as error:
            advice = f"Try again, or set {upstream.variable} to a release tarball"
            raise SetupError(f"{error}. {advice}") from None
        origin = release_name(url), file_hash(folder / "source.tar")
        (folder / "origin.json").write_text(json.dumps(origin))

    return _tarball_in(cache.keep(upstream.cache_kind, key, fill))


def _from_named(upstream: Upstream, named: str) -> Tarball:
    if "://" in named:
        return _from_url(upstream, named, cache.digest(named))
    path = Path(named).resolve()
    if not path.is_file():
        raise SetupError(f"{upstream.variable}: there is no file {named!r}. Name a release tarball")
    # Another file may take its name, and hashing a large one for every run would be slow.
    state = path.stat()
    key = cache.digest(str(path), state.st_size, state.st_ctime_ns)
    return _from_url(upstream, path.as_uri(), key)


def _save_package(upstream: Upstream, archive: debian.Archive, version: str, folder: Path) -> None:
    file = archive.download(upstream.package, version, f"Downloading {upstream.name}")
    sha256 = file_hash(file)
    if version == upstream.locked_version and sha256 != upstream.locked_sha256:
        raise SetupError(f"{file.name} has the hash {sha256}, not {upstream.locked_sha256}")
    if upstream.kind == "deb":
        step(["dpkg-deb", "--extract", file, archive.state])
        file.unlink()
        file = archive.state / "usr/src" / f"{upstream.package}.tar.xz"
    file.rename(folder / "source.tar")
    (folder / "origin.json").write_text(json.dumps([version, sha256]))


def _from_debian(upstream: Upstream, state: Path) -> Tarball:
    """Debian drops old point releases. Each version is cached under its own key."""
    archive = debian.Archive(state, upstream.kind)
    archive.update(upstream.suites, f"Finding {upstream.name}")
    versions = candidates(upstream, archive.versions(upstream.package))
    for version in versions:
        fill = partial(_save_package, upstream, archive, version)
        tarball = _tarball_in(cache.keep(upstream.cache_kind, cache.digest(version), fill))
        if version == upstream.locked_version or fits(upstream, tarball):
            return tarball
    problem = (
        f"pinfold's patches fit none of those on offer: {', '.join(versions)}"
        if versions
        else f"no other {upstream.series}x is on offer"
    )
    raise SetupError(
        f"Debian's archive lacks {upstream.package} {upstream.locked_version}, and {problem}. "
        f"Set {upstream.variable} to a release tarball, such as {upstream.release_url}"
    )


def _cached(upstream: Upstream, choice: Path) -> Tarball | None:
    """Return the locked version if it is here, or else what was taken in its place."""
    substitute = [choice.read_text()] if choice.exists() else []
    for origin in (upstream.locked_version, *substitute, upstream.release_url):
        if (folder := cache.folder_of(upstream.cache_kind, cache.digest(origin))).exists():
            return _tarball_in(folder)
    return None


def fetch(upstream: Upstream) -> Tarball:
    """Return the sources. Only the first call needs the network, and later ones give the same."""
    if named := os.environ.get(upstream.variable):
        return _from_named(upstream, named)
    choice = cache_root() / "substitutes" / f"{upstream.package}_{upstream.locked_version}"
    if tarball := _cached(upstream, choice):
        return tarball

    cache.require_building(upstream.cache_kind)
    if not debian.mirrors():
        return _from_url(upstream, upstream.release_url, cache.digest(upstream.release_url))
    with cache.work_folder(upstream.cache_kind) as work:
        if tarball := _cached(upstream, choice):
            return tarball
        with tempfile.TemporaryDirectory(dir=work) as state:
            tarball = _from_debian(upstream, Path(state))
        if tarball.version != upstream.locked_version:
            choice.parent.mkdir(exist_ok=True)
            choice.write_text(tarball.version)
            console.err.print(
                f"{upstream.name} {upstream.locked_version} is not in Debian's archive. Taking "
                f"{tarball.version}, so counters may differ slightly from the reference results. "
                f"To choose again, delete {choice}"
            )
        return tarball
