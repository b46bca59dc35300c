# SPDX-License-Identifier: MIT
"""Downloads from Debian's signed archive, through an apt state of our own. It needs no root.

apt checks the length and the hash of each file against the signed index.
"""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pinfold.build import cache
from pinfold.build.steps import step
from pinfold.support.errors import SetupError
from pinfold.support.hashes import file_hash

KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
_RELEASE = re.compile(r"(?:bookworm|trixie|forky|sid|(?:old)?stable|testing|unstable)(-security)?")
_SUITE_IS_GONE = re.compile(r"The repository '\S+ (\S+) Release' does not have a Release file")


def mirrors() -> dict[str, str]:
    """The host's own mirrors: "" for the main archive, and "-security". Empty off Debian."""
    if not shutil.which("apt-get") or not KEYRING.exists():
        return {}
    fields = "$(REPO_URI) $(RELEASE) $(COMPONENT)"
    found: dict[str, str] = {}
    # With its lists at hand, apt can tell Debian's archive from others that use the same names.
    for selection in ("Origin: Debian", "--no-release-info"):
        for line in step(["apt-get", "indextargets", "--format", fields, selection]).splitlines():
            match line.split():
                case [uri, release, "main"] if known := _RELEASE.fullmatch(release):
                    found.setdefault(known[1] or "", uri)
    return found if "" in found else {}


@dataclass(frozen=True)
class Archive:
    """One kind of package ("deb" or "deb-src") from some suites."""

    state: Path
    kind: str
    # As Debian calls it. By default, the host's.
    architecture: str | None = None
    components: str = "main"

    def _apt(self, tool: str, *arguments: str, title: str | None = None) -> str:
        status = self.state / "status"
        settings = {
            "Dir::Etc::SourceList": self.state / "sources.list",
            "Dir::Etc::SourceParts": "/dev/null",
            "Dir::State::Lists": self.state / "lists",
            "Dir::State::status": status if status.exists() else os.devnull,
            "Dir::Cache": self.state / "cache",
            "Acquire::Languages": "none",
            "Acquire::IndexTargets::deb::DEP-11::DefaultEnabled": "false",
            "Acquire::Retries": 3,
        }
        if self.architecture:
            settings |= dict.fromkeys(
                ("APT::Architecture", "APT::Architectures"), self.architecture
            )
        options = [f"-o{name}={value}" for name, value in settings.items()]
        # The host's hooks would act on the host's own apt state.
        hooks = self.state / "no-hooks.conf"
        hooks.write_text("#clear APT::Update;\n")
        return step([tool, "-c", hooks, *options, *arguments], cwd=self.state, title=title)

    def update(self, suites: tuple[str, ...], title: str) -> None:
        """Read the suites' indexes. One that has left the archive is skipped."""
        uris = mirrors()
        lines = [
            f"{self.kind} [signed-by={KEYRING}] {uris[archive]} {suite} {self.components}\n"
            for suite in suites
            if (archive := "-security" if suite.endswith("-security") else "") in uris
        ]
        for folder in ("lists/partial", "cache/archives/partial"):
            (self.state / folder).mkdir(parents=True, exist_ok=True)
        (self.state / "sources.list").write_text("".join(lines))
        try:
            # Otherwise a failure of the network is a warning, and looks like a dropped version.
            self._apt("apt-get", "update", "--error-on=any", title=title)
        except SetupError as error:
            gone = _SUITE_IS_GONE.findall(str(error))
            rest = tuple(suite for suite in suites if suite not in gone)
            if rest in ((), suites):
                raise
            self.update(rest, title)

    def versions(self, package: str) -> list[str]:
        """The newest first."""
        rows = [row.split("|") for row in self._apt("apt-cache", "madison", package).splitlines()]
        found = dict.fromkeys(row[1].strip() for row in rows if len(row) == 3)
        return sorted(found, key=lambda v: [int(n) for n in re.findall(r"\d+", v)], reverse=True)

    def dependencies(self, package: str) -> list[str]:
        """Return the packages that it depends on itself."""
        return re.findall(r"Depends: (\w\S*)", self._apt("apt-cache", "depends", package))

    def download_all(self, wanted: Sequence[str], present: Sequence[str], title: str) -> list[Path]:
        """Return the files of these packages and of all that they need, except those `present`."""
        # In apt's eyes, one package is installed that provides each of those in a late version.
        provided = ", ".join(f"{name} (= 99:0)" for name in present)
        (self.state / "status").write_text(
            "Package: pinfold\nStatus: install ok installed\nVersion: 1\nArchitecture: all\n"
            f"Multi-Arch: allowed\nProvides: {provided}\n"
        )
        options = ["--download-only", "--no-install-recommends", "-y", "-oDebug::NoLocking=1"]
        self._apt("apt-get", "install", *options, "--", *wanted, title=title)
        return sorted(self.state.glob("cache/archives/*.deb"))

    def download(self, package: str, version: str, title: str) -> Path:
        """A binary package's file, or a source package's main upstream tarball (gz, xz or bz2)."""
        verb = ["download"] if self.kind == "deb" else ["source", "--download-only", "--tar-only"]
        self._apt("apt-get", *verb, f"{package}={version}", title=title)
        return next(self.state.glob("*.deb" if self.kind == "deb" else "*.orig.tar.*[z2]"))


class NotOnOfferError(SetupError):
    """Debian's archive cannot be reached from this host, or no longer has a package."""


@dataclass(frozen=True)
class Packages:
    """Binary packages, which are downloaded once and unpacked into one folder."""

    names: tuple[str, ...]
    suites: tuple[str, ...]
    architecture: str
    # How the version of the first one begins.
    release: str = ""

    def _download(self, folder: Path) -> None:
        first, origins = self.names[0], {}
        with tempfile.TemporaryDirectory(dir=folder) as state:
            archive, offered = Archive(Path(state), "deb", self.architecture, "main non-free"), []
            if mirrors():
                archive.update(self.suites, f"Finding {first}")
                offered = archive.versions(first)
            if not offered or not offered[0].startswith(self.release):
                wanted = f"{first} {self.release}".strip()
                raise NotOnOfferError(f"this host cannot get {wanted} from Debian {self.suites[0]}")
            for name in self.names:
                version = archive.versions(name)[0]
                file = archive.download(name, version, f"Downloading {name}")
                origins[name] = {"version": version, "sha256": file_hash(file)}
                step(["dpkg-deb", "--extract", file, folder])
                file.unlink()
        (folder / "origins.json").write_text(json.dumps(origins))

    def unpacked(self) -> Path:
        return cache.keep(self.names[0], cache.digest(self), self._download)

    def origins(self) -> dict[str, dict[str, str]]:
        """Return the version and the hash of each."""
        return dict(json.loads((self.unpacked() / "origins.json").read_text()))
