# SPDX-License-Identifier: MIT
"""What a sweep does to a folder that already holds something. No guest is built or booted."""

import shutil
from types import SimpleNamespace

import pytest

import pinfold
from pinfold import report
from pinfold.results.manifest import read_manifest
from pinfold.results.provenance import Provenance
from pinfold.results.record import Record
from pinfold.support.errors import InputError
from pinfold.sweep import point_cache
from pinfold.sweep import run as sweep


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Sweeps those policies into tmp_path/r, and returns what was said."""

    def guest(point):
        return SimpleNamespace(
            point=point,
            identity=lambda: point.policy,
            provenance=Provenance,
            kernel=SimpleNamespace(tree=None),
        )

    def boot(_, logs):
        logs.mkdir()
        (logs / "stdout").write_text("printed")
        return Record(verdict="pass", provenance={"host": {"wall_seconds": 1}})

    def sweep_of(*policies, **options):
        (tmp_path / "e.toml").write_text(f'workload = "empty"\n[axes]\npolicy = {list(policies)}')
        pinfold.run_sweep(tmp_path / "e.toml", tmp_path / "r", jobs=1, **options)
        return capsys.readouterr().err

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PINFOLD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(sweep, "build_guests", lambda points: list(map(guest, points)))
    monkeypatch.setattr(sweep, "_versions", lambda _: {})
    monkeypatch.setattr(point_cache, "run_guest", boot)
    return sweep_of


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def kept(folder, files):
    return all((folder / name).read_text() == text for name, text in files.items())


@pytest.mark.parametrize(
    "files",
    [
        {"sweep.json": '{"program": "train.py"}'},
        {"sweep.json": '{"format": 1, "axes": ["rate"]}', "points/1/stdout": "theirs"},
        {"sweep.json": '{"format": 99, "axes": [], "experiment": null}'},
        {"sweep.json": "[" * 5000},
        {"points/1/stdout": "theirs"},
        {"sweep-sources": "theirs"},
    ],
)
def test_another_tools_folder_is_refused(run, tmp_path, files):
    write(tmp_path / "r", files)
    with pytest.raises(InputError, match="another -o"):
        run("lazy")
    assert kept(tmp_path / "r", files)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("sweep-sources/e.toml", "has been changed"),
        ("sweep-sources/notes.txt", "is not the sweep's"),
        ("results.csv", "is not a sweep's table"),
    ],
)
def test_a_users_work_in_the_way_of_a_sweep_is_refused(run, tmp_path, name, message):
    run("lazy")
    write(tmp_path / "r", {name: "mine"})
    with pytest.raises(InputError, match=message):
        run("lru")
    assert kept(tmp_path / "r", {name: "mine"})


def test_names_in_another_encoding(run, tmp_path):
    write(tmp_path, {"data/caf\udce9": "input"})
    for _ in range(2):
        run("lazy", files=["data"])
    assert "data/caf\udce9" in read_manifest(tmp_path / "r").sources
    with pytest.raises(InputError, match="is not UTF-8"):
        run("lazy", files=["data/caf\udce9"])


def test_only_what_a_sweep_wrote_is_deleted(run, tmp_path):
    run("lazy", "eager", "fifo")
    folder = tmp_path / "r"
    mine = ["report.html", "points/a.txt", "points/2024/stdout"]
    mine += ["points/0_policy=lazy/notes", "points/1_policy=eager/notes"]
    write(folder, dict.fromkeys(mine, "mine") | {"points/.partial-0123456789abcdef/stdout": ""})
    run("lazy", "lru", fresh=True)

    points = [f"points/{n}_policy={name}" for n, name in enumerate(["lazy", "lru"])]
    assert {str(p.relative_to(folder)) for p in folder.glob("points/**/*") if p.is_file()} == {
        *mine[1:],
        *(f"{point}/{name}" for point in points for name in ("record.json", "stdout")),
    }
    assert kept(folder, dict.fromkeys(mine, "mine"))
    assert not (folder / "points/2_policy=fifo").exists()
    assert list(pinfold.load(folder).policy) == ["lazy", "lru"]


def test_a_sweep_says_what_it_replaces_and_leaves_no_stale_report(run, tmp_path):
    folder, page = tmp_path / "r", tmp_path / "r/report.html"
    assert "Replacing" not in run("lazy", "eager")
    for _ in range(2):
        report.write(folder, page)
    assert "Replacing" not in run("lazy", "eager")
    assert page.exists()

    assert "Replacing" not in run("lazy", "eager", "fifo")
    assert not page.exists()

    report.write(folder, page)
    assert run("lazy", "lru").startswith(f"Replacing other results: 2 of the 3 points in {folder}")
    assert not page.exists()

    report.write(folder, page)
    run("lazy", "lru", fresh=True)
    assert not page.exists()

    shutil.rmtree(folder / "points")
    assert run("eager").startswith(f"Replacing other results: {folder / 'results.csv'}")
