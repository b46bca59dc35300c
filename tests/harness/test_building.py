# SPDX-License-Identifier: MIT
import tarfile
import threading
from contextlib import suppress
from dataclasses import replace

import pytest

from pinfold import processes
from pinfold.build import cache, upstream, worktree
from pinfold.errors import SetupError


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PINFOLD_CACHE", str(tmp_path / "cache"))


def test_a_failed_build_publishes_nothing():
    def fail(folder):
        (folder / "half").touch()
        raise SetupError("no")

    with pytest.raises(SetupError):
        cache.artefact("thing", "1", fail)
    folder = cache.artefact("thing", "1", lambda into: (into / "whole").touch())
    assert [path.name for path in folder.iterdir()] == ["whole"]


def test_racing_builds_build_once():
    builds, barrier = [], threading.Barrier(4)

    def race():
        barrier.wait()
        cache.artefact("thing", "1", builds.append)

    threads = [threading.Thread(target=race) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(builds) == 1


def test_an_interruption_ends_the_wait_for_another_build():
    def wait():
        started.set()
        with cache.work_folder("busy"):
            pass

    started = threading.Event()
    with cache.work_folder("busy"), suppress(KeyboardInterrupt), processes.workers(1) as pool:
        job = pool.submit(wait)
        started.wait()
        raise KeyboardInterrupt
    assert isinstance(job.exception(), KeyboardInterrupt)


def test_keys_follow_contents_and_not_places(tmp_path):
    for folder, name, text in (("a", "f", "1"), ("b", "f", "1"), ("c", "f", "2"), ("d", "g", "1")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / name).write_text(text)
    a, b, c, d = (cache.digest(tmp_path / folder) for folder in "abcd")
    assert a == b
    assert len({a, c, d}) == 3


def test_a_tree_follows_its_patches_and_touches_nothing_else(tmp_path):
    tree = tmp_path / "source"
    tree.mkdir()
    for name in "fg":
        (tree / name).write_text("old\n")
        (tmp_path / f"{name}.patch").write_text(
            f"--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n-old\n+new\n"
        )

    worktree.lay_over(tree, [tmp_path / "f.patch", tmp_path / "g.patch"], {})
    before = (tree / "g").stat()
    worktree.lay_over(tree, [tmp_path / "g.patch"], {})
    assert [(tree / name).read_text() for name in "fg"] == ["old\n", "new\n"]
    assert (tree / "g").stat().st_ino == before.st_ino


def test_the_newest_of_the_series_replaces_a_dropped_version(capsys):
    linux = replace(upstream.LINUX, locked_version="6.12.5-1")
    assert upstream.choose_version(linux, ["6.12.9-1", "6.12.5-1"]) == "6.12.5-1"
    assert upstream.choose_version(linux, ["6.13.1-1", "6.12.9-1", "6.12.7-1"]) == "6.12.9-1"
    assert "Taking 6.12.9-1" in capsys.readouterr().err
    with pytest.raises(SetupError, match="PINFOLD_LINUX_SOURCE"):
        upstream.choose_version(linux, ["6.13.1-1"])


def test_a_named_tarball_is_used_and_recorded(tmp_path, monkeypatch):
    (tmp_path / "VERSION").write_text("10.0.2")
    path = tmp_path / "qemu-10.0.2.tar.xz"
    with tarfile.open(path, "w:xz") as archive:
        archive.add(tmp_path / "VERSION", "qemu-10.0.2/VERSION")
    monkeypatch.setenv("PINFOLD_QEMU_SOURCE", str(path))

    tarball = upstream.fetch(upstream.QEMU)
    assert tarball.provenance() == {"version": "qemu-10.0.2", "sha256": cache.file_hash(path)}
    assert (worktree.unpack(tarball, tmp_path, "Unpacking") / "VERSION").read_text() == "10.0.2"
