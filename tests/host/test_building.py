# SPDX-License-Identifier: MIT
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from pinfold.build import cache, locks, worktree
from pinfold.build.download import Tarball
from pinfold.support import processes
from pinfold.support.errors import SetupError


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
        cache.artefact("thing", "1", lambda into: builds.append(into))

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


def test_an_edit_of_the_code_that_builds_an_artefact_builds_it_again(tmp_path):
    script = tmp_path / "recipe.py"

    def built_with(flag):
        script.write_text(
            "from pinfold.build import cache\n"
            f"folder = cache.artefact('thing', '1', lambda into: (into / '{flag}').touch())\n"
            "print(*(path.name for path in folder.iterdir()))\n"
        )
        return subprocess.check_output([sys.executable, script], text=True)

    assert [built_with(flag) for flag in ("-O1", "-O2")] == ["-O1\n", "-O2\n"]


@pytest.fixture
def no_waiting(monkeypatch):
    def sleep(seconds):
        raise BlockingIOError

    monkeypatch.setattr(locks, "time", SimpleNamespace(sleep=sleep))


@pytest.mark.usefixtures("no_waiting")
def test_builds_share_a_tree_unless_one_must_change_it(tmp_path):
    for name, text in (("up/f", "old"), ("first", "1"), ("second", "2")):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    tarball = Tarball(Path(shutil.make_archive(tmp_path / "up", "tar", tmp_path, "up")), "1", "")

    def tree_with(name):
        return worktree.patched_tree("up", "Up", tarball, [], {Path("new"): tmp_path / name})

    with tree_with("first") as tree, cache.subfolder(tree.with_name("debug")):
        with tree_with("first"), cache.subfolder(tree.with_name("default")):
            assert (tree / "new").read_text() == "1"
        with pytest.raises(BlockingIOError), cache.subfolder(tree.with_name("debug")):
            pass
        with pytest.raises(BlockingIOError), tree_with("second"):
            pass
    with tree_with("second") as tree:
        assert (tree / "new").read_text() == "2"


def test_a_hunk_is_never_placed_by_its_line_number_alone(tmp_path):
    (tmp_path / "source").mkdir()
    (tmp_path / "source/f").write_text("other\nlines\naltogether\n")
    (tmp_path / "p").write_text("--- a/f\n+++ b/f\n@@ -2,2 +2,3 @@\n lock\n+hook\n unlock\n")
    with pytest.raises(SetupError, match="patch does not apply"):
        worktree.lay_over(tmp_path / "source", [tmp_path / "p"], {})
