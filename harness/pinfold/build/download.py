# SPDX-License-Identifier: MIT
"""Downloading a tarball by its URL, and checking that it is whole and is the published one."""

import re
import shutil
import urllib.request
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urljoin, urlsplit

from pinfold.build.steps import step
from pinfold.support import console
from pinfold.support.errors import SetupError
from pinfold.support.hashes import file_hash

_TIMEOUT_SECONDS = 60
_MAX_LIST_BYTES = 4 << 20
# Where projects publish hashes beside a tarball: Apache and OpenSSL, lighttpd, Mbed TLS,
# kernel.org, and many others.
_HASH_LISTS = (
    "{file}.sha256",
    "{release}.sha256sum",
    "{release}-sha256sum.txt",
    "sha256sums.asc",
    "SHA256SUMS",
)
# A hash and perhaps a file's name, as sha256sum writes them.
_HASH_LINE = re.compile(r"(?m)^\s*([0-9a-fA-F]{64})(?:[ \t]+\*?(?:\S*/)?(\S+))?[ \t\r]*$")


@dataclass(frozen=True)
class Tarball:
    path: Path
    version: str
    sha256: str

    def provenance(self) -> dict[str, str]:
        return {"version": self.version, "sha256": self.sha256}


def _file_name(url: str) -> str:
    return urlsplit(url).path.rpartition("/")[2]


def release_name(url: str) -> str:
    """Return the file's name without its suffix, such as linux-6.12.122."""
    return _file_name(url).partition(".tar")[0]


def _text_at(url: str) -> str:
    """Return an empty text if the server has no such file. Any other failure is raised."""
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            return str(response.read(_MAX_LIST_BYTES), errors="replace")
    except HTTPError as error:
        if error.code >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise
    except OSError:
        if not url.startswith("file:"):
            raise
    return ""


def _published_hash(url: str) -> str | None:
    file = _file_name(url)
    for pattern in _HASH_LISTS:
        listing = _text_at(urljoin(url, pattern.format(file=file, release=release_name(url))))
        for sha256, name in _HASH_LINE.findall(listing):
            if name == file or (not name and "{file}" in pattern):
                return str(sha256).lower()
    return None


def _save(url: str, target: Path) -> None:
    with (
        console.progress(f"Fetching {url}"),
        urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response,
        target.open("wb") as file,
    ):
        # When a connection ends early, reading in blocks just stops.
        shutil.copyfileobj(response, file)
        length, got = int(response.headers.get("Content-Length", file.tell())), file.tell()
        if got != length:
            raise SetupError(f"{url}: the download ended after {got:,} of {length:,} bytes")


def download(url: str, target: Path, sha256: str | None = None) -> None:
    """Save a tarball, or raise SetupError. Without `sha256`, look for its hash beside it."""
    try:
        _save(url, target)
        sha256 = sha256 or _published_hash(url)
    except (OSError, HTTPException, ValueError) as error:
        raise SetupError(f"{url}: {error}") from None
    if sha256:
        if (found := file_hash(target)) != sha256:
            raise SetupError(f"{url} has the hash {found}, but its published hash is {sha256}")
        return
    try:
        if step(["tar", "-tf", target], env={"XZ_OPT": "-T0"}):
            return
    except SetupError:
        pass
    raise SetupError(f"{url} is cut short, or is not a tarball")
