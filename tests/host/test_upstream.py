# SPDX-License-Identifier: MIT
"""Fetching other projects' sources: from a stand-in for Debian's archive, and from a web server."""

import hashlib
import http.server
import io
import re
import subprocess
import tarfile
import threading
from dataclasses import replace

import pytest

from pinfold.build import cache, debian, upstream, worktree
from pinfold.support.cache_root import cache_root
from pinfold.support.errors import SetupError
from pinfold.support.hashes import file_hash
from pinfold.support.sources import source

FITTING, UNFITTING = "a\nb\nc\n", "x\ny\nz\n"


def tarball_of(text):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:xz") as archive:
        entry = tarfile.TarInfo("thing/file")
        entry.size = len(text)
        archive.addfile(entry, io.BytesIO(text.encode()))
    return data.getvalue()


WHOLE = tarball_of(FITTING)
HASH, OTHER_HASH = hashlib.sha256(WHOLE).hexdigest(), hashlib.sha256(b"other").hexdigest()


@pytest.fixture
def thing(tmp_path, monkeypatch):
    monkeypatch.setenv("PINFOLD_CACHE", str(tmp_path / "cache"))
    patch = tmp_path / "thing.patch"
    patch.write_text("--- a/file\n+++ b/file\n@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n")
    fields = ("Thing", "thing", "deb-src", ("trixie",), "1.", "1.5-1", HASH, "unused")
    return upstream.Upstream(*fields, patches=str(patch))


@pytest.fixture
def offered(monkeypatch):
    """The text of the one file in each version that the archive has, the newest first."""
    versions = {}

    def download(archive, package, version, title):
        (file := archive.state / "thing.orig.tar.xz").write_bytes(tarball_of(versions[version]))
        return file

    monkeypatch.setattr(debian, "mirrors", lambda: {"": "unused"})
    monkeypatch.setattr(debian.Archive, "update", lambda *_: None)
    monkeypatch.setattr(debian.Archive, "versions", lambda *_: list(versions))
    monkeypatch.setattr(debian.Archive, "download", download)
    return versions


@pytest.fixture
def served(thing, monkeypatch):
    """By name, each file's bytes and the length that the server claims, if any."""
    files = {}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            data, length = files.get(self.path[1:], (b"", None))
            self.send_response(200 if data else 404)
            if length:
                self.send_header("Content-Length", length)
            self.end_headers()
            self.wfile.write(data)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv(thing.variable, f"http://127.0.0.1:{server.server_port}/t-1.tar.xz")
        yield files
        server.shutdown()


@pytest.mark.parametrize(
    ("versions", "taken"),
    [
        ({"1.9-1": FITTING, "1.5-1": FITTING}, "1.5-1"),
        ({"1.9-1": FITTING, "1.5-2": FITTING}, "1.5-2"),
        ({"2.0-1": FITTING, "1.9-1": UNFITTING, "1.8-1": FITTING, "1.7-1": FITTING}, "1.8-1"),
    ],
)
def test_the_best_version_that_fits_is_taken_and_kept(thing, offered, capsys, versions, taken):
    offered.update(versions)
    tarball = upstream.fetch(thing)
    is_locked = taken == thing.locked_version
    assert tarball.version == taken
    assert (f"Taking {taken}" in capsys.readouterr().err) != is_locked
    assert cache.folder_of("thing-source", cache.digest("1.5-1")).exists() == is_locked

    offered.clear()
    with cache.without_building():
        assert upstream.fetch(thing) == tarball


def test_the_locked_version_replaces_a_substitute_on_request(thing, offered):
    offered["1.4-1"] = FITTING
    assert upstream.fetch(thing).version == "1.4-1"
    offered["1.5-1"] = FITTING
    (cache_root() / "substitutes/thing_1.5-1").unlink()
    assert upstream.fetch(thing).version == "1.5-1"


@pytest.mark.parametrize(
    ("versions", "reason"),
    [
        ({"2.0-1": FITTING}, r"no other 1\.x is on offer. Set PINFOLD_THING_SOURCE"),
        ({"1.9-1": UNFITTING}, r"fit none of those on offer: 1\.9-1. Set PINFOLD_THING_SOURCE"),
        ({"1.5-1": UNFITTING}, f"not {HASH}"),
    ],
)
def test_an_archive_with_nothing_usable_is_explained(thing, offered, versions, reason):
    offered.update(versions)
    with pytest.raises(SetupError, match=reason):
        upstream.fetch(thing)


@pytest.mark.parametrize(
    ("data", "length", "reason"),
    [
        (WHOLE[:50], len(WHOLE), f"ended after 50 of {len(WHOLE)} bytes"),
        (WHOLE[:50], None, "is cut short"),
        (b"<html>Please log in</html>", None, "is not a tarball"),
        (b"", None, "404"),
    ],
)
def test_a_broken_download_is_refused_and_not_kept(thing, served, data, length, reason):
    served["t-1.tar.xz"] = data, length
    with pytest.raises(SetupError, match=reason):
        upstream.fetch(thing)
    served["t-1.tar.xz"] = WHOLE, len(WHOLE)
    assert upstream.fetch(thing).provenance() == {"version": "t-1", "sha256": HASH}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t-1.tar.xz.sha256", "{}\n"),
        ("t-1.tar.xz.sha256", "{} *t-1.tar.xz\r\n"),
        ("t-1.sha256sum", f"{HASH}  t-1.tar.gz\n{{}}  t-1.tar.xz\n"),
        ("sha256sums.asc", f"Hash: SHA256\n\n{HASH}  t-0.tar.xz\n{{}}  t-1.tar.xz\n-----BEGIN"),
    ],
)
def test_a_published_hash_is_checked(thing, served, name, text):
    served |= {"t-1.tar.xz": (WHOLE, None), name: (text.format(OTHER_HASH).encode(), None)}
    with pytest.raises(SetupError, match=f"published hash is {OTHER_HASH}"):
        upstream.fetch(thing)
    served[name] = text.format(HASH).encode(), None
    assert upstream.fetch(thing).sha256 == HASH


def test_a_release_that_debian_ships_unchanged_has_the_locked_hash(thing, tmp_path, monkeypatch):
    monkeypatch.setattr(debian, "mirrors", dict)
    release = tmp_path / "thing-1.5.tar.xz"
    thing = replace(thing, release_url=release.as_uri(), release_is_locked=True)
    release.write_bytes(tarball_of(UNFITTING))
    with pytest.raises(SetupError, match=f"published hash is {HASH}"):
        upstream.fetch(thing)
    release.write_bytes(WHOLE)
    assert upstream.fetch(thing).version == "thing-1.5"


def test_a_named_file_is_read_again_when_it_is_replaced(thing, tmp_path, monkeypatch):
    path = tmp_path / "thing-1.2.tar.xz"
    monkeypatch.setenv(thing.variable, str(path))
    with pytest.raises(SetupError, match="there is no file"):
        upstream.fetch(thing)
    for number, text in enumerate((FITTING, "a longer text than the first one")):
        path.write_bytes(tarball_of(text))
        tarball = upstream.fetch(thing)
        assert tarball.provenance() == {"version": "thing-1.2", "sha256": file_hash(path)}
        (work := tmp_path / str(number)).mkdir()
        assert (worktree.unpack(tarball, work, "Unpacking") / "file").read_text() == text


@pytest.mark.full
def test_the_series_edits_the_same_functions_of_every_linux_in_debian(tmp_path):
    linux, patches = upstream.LINUX, worktree.series(source("guest-kernel/patches"))
    archive = debian.Archive(tmp_path, linux.kind)
    # The first suite stands for one that has left the archive.
    archive.update(("gone", "bookworm-backports", "trixie-updates", *linux.suites), "Finding Linux")
    releases = {version.partition("-")[0]: version for version in archive.versions(linux.package)}
    members = [f"{linux.package}/{name}" for name in worktree.patched_files(patches)]
    edits = {}
    for release, version in releases.items():
        package = archive.download(linux.package, version, f"Downloading {version}")
        subprocess.run(["dpkg-deb", "--extract", package, tmp_path], check=True)
        package.unlink()
        (tree := tmp_path / release).mkdir()
        tarball = tmp_path / f"usr/src/{linux.package}.tar.xz"
        unpack = ["tar", "--strip-components=1", "-xf", tarball, *members]
        for command in (unpack, ["git", "init", "-q"], ["git", "add", "."]):
            subprocess.run(command, cwd=tree, check=True)
        subprocess.run(["git", "apply", *patches], cwd=tree, check=True)
        diff = subprocess.check_output(["git", "diff", "-U0"], cwd=tree, text=True)
        # Without the hashes and the line numbers, a hunk's heading is its function's name.
        edits[release] = re.sub(r"(?m)^index .*|^@@ .* @@", "", diff)
    assert edits
    assert edits == dict.fromkeys(edits, next(iter(edits.values())))


@pytest.mark.parametrize("locked", upstream.LOCKED.values(), ids=upstream.LOCKED)
def test_each_entry_of_the_lock_file_is_consistent(locked):
    assert locked.locked_version.startswith(locked.series)
    assert len(bytes.fromhex(locked.locked_sha256)) == 32
    assert not locked.patches or source(locked.patches).exists()
