# SPDX-License-Identifier: MIT
"""The HTML page, for sweeps of every shape."""

import base64
import itertools
import os
import re
import shlex
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import pytest

import pinfold
from pinfold import plot, report
from pinfold.cli import app
from pinfold.report import evidence
from pinfold.results import table, table_records
from pinfold.results.manifest import MANIFEST, Manifest
from pinfold.results.record import Record, Region
from pinfold.spec.counters import CAUSES, METRICS
from pinfold.spec.experiment import describe
from pinfold.studies.bench.results import synthesise
from pinfold.support.errors import InputError
from pinfold.sweep.folder import ResultsFolder

ROOT = Path(__file__).parents[2]
HOSTILE = "\"'></pre></title><script>document.title='ran'</script><img src=x><!--{{7*7}}&lt;"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.text, self.commands = [], "", []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data
        if data.startswith("pinfold ") and self.elements[-1][1].get("class") == "command":
            self.commands.append(shlex.split(data)[1:])

    @property
    def images(self):
        return {each["alt"]: each["src"] for tag, each in self.elements if tag == "img"}


@pytest.fixture
def undrawn(monkeypatch):
    """Lays out no figure, which is the slow part. Holds each one's selection."""
    selections = []

    def render(selection, suffix, **options):
        selections.append(selection)
        plot.draw(selection, **options)
        return b"an image"

    monkeypatch.setattr(plot, "render", render)
    return selections


def passed(*regions, **fields):
    region = Region(**dict.fromkeys(METRICS, 5), per_core=[])
    return Record(verdict="pass", regions=dict.fromkeys(["program", *regions], region), **fields)


def store(folder, results, **manifest):
    axes, place = list(results[0][0]), ResultsFolder(folder)
    for index, (labels, record) in enumerate(results):
        point = place.point(index, len(results), describe(labels))
        point.mkdir(parents=True)
        (point / "record.json").write_text(record.model_dump_json(), "utf-8")
        (point / "stderr").write_text(record.stderr, "utf-8")
    (folder / MANIFEST).write_text(Manifest(axes=axes, **manifest).model_dump_json(), "utf-8")
    table.write(folder, axes, results)
    return folder


def test_a_folder_of_the_first_release(cli, tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/samples/results-2", tmp_path / "my results")
    assert cli("report", "my results").returncode == 0
    page = Page((tmp_path / "my results/report.html").read_text())

    assert ["rerun", "my results/points/1_status=3"] in page.commands
    for fact in ("1 pass", "1 fail", "exit status 3", "1,293,795"):
        assert fact in page.text


def test_each_figures_command_draws_that_figure(tmp_path):
    labels = [{"policy": name, "seed": seed} for name in ("none", " my.c") for seed in (1, 2)]
    page = Page(report.page(store(tmp_path, [(each, passed()) for each in labels])))
    assert len(page.images) == 3
    for command, image in zip(page.commands, page.images.values(), strict=True):
        app([*command[:-1], str(tmp_path / "f.png")], standalone_mode=False)
        assert (tmp_path / "f.png").read_bytes() == base64.b64decode(image.partition(",")[2])


def test_a_folder_with_only_a_table(undrawn):
    page = Page(report.page(ROOT / "results/held-out"))
    assert "The cost of isolation by workload" in page.images
    assert undrawn[0].rows.policy.nunique() == 12
    assert "2 of the 6 values of workload" in page.text
    assert "linux version" in page.text
    assert "Not drawn" not in page.text


def test_no_axes(tmp_path, undrawn):
    page = Page(report.page(store(tmp_path, [({}, passed("a", "b"))])))
    assert list(page.images) == ["Cycles by region", "Causes by region"]
    assert list(undrawn[0].rows.region) == ["a", "b"]


def test_many_axes_are_held_at_a_point_that_passed(tmp_path, undrawn):
    points = [
        dict(zip("abcdefg", each, strict=True)) for each in itertools.product((1, 2), repeat=7)
    ]
    results = [(each, passed() if each["g"] == 2 else Record(verdict="fail")) for each in points]
    page = Page(report.page(store(tmp_path, results)))
    assert len(page.images) == 5
    assert "At d = 1, e = 1, f = 1, g = 2." in page.text


@pytest.mark.parametrize(
    ("record", "message"),
    [(Record(verdict="panic"), "No point passed"), (Record(verdict="pass"), "stock-qemu")],
)
def test_no_numbers(tmp_path, record, message):
    page = Page(report.page(store(tmp_path, [({"cores": n}, record) for n in (1, 2)])))
    assert message in page.text
    assert not page.images


def test_a_sweep_that_was_killed(tmp_path):
    results = [({"n": n}, Record(verdict="fail", reason=f"reason {n}")) for n in range(4)]
    store(tmp_path, results, points=9)
    (tmp_path / "points/3_n=3/record.json").write_text('{"verd')
    table.write(tmp_path, ["n"], results[2:])
    page = Page(report.page(tmp_path))
    assert "has 2 of 9 points" in page.text
    assert page.commands == [["rerun", str(tmp_path / "points/2_n=2")]]
    assert "no record of this point" in page.text

    table.write(tmp_path, ["n"], [])
    assert "has 0 of 9 points" in Page(report.page(tmp_path)).text


def test_failures_and_logs_are_bounded_and_no_verdict_is_hidden(tmp_path):
    log = "".join(f"line {n}\n" for n in range(1000))
    results = [({"n": n}, Record(verdict="timeout", stderr=log)) for n in range(60)]
    results.append(({"n": 60}, Record(verdict="leak", reason="stale", stderr="x" * 100_000)))
    page = Page(report.page(store(tmp_path, results)))
    assert len(page.commands) == evidence.MAX_FAILURES
    assert page.commands[-1][-1].endswith("60_n=60")
    assert ("line 969" in page.text, "line 970" in page.text) == (False, True)
    assert "x" * (evidence.TAIL_BYTES + 1) not in page.text


def test_a_link_out_of_the_folder_is_not_followed(tmp_path):
    folder = store(tmp_path / "results", [({}, Record(verdict="fail", stderr="its own log"))])
    (tmp_path / "private").write_text("the reader's file")
    (folder / "points/0/stdout").symlink_to(tmp_path / "private")
    text = Page(report.page(folder)).text
    assert ("its own log" in text, "the reader's file" in text) == (True, False)


def test_a_large_folder_is_sampled(tmp_path, monkeypatch, undrawn):
    synthesise(tmp_path, 2000)
    read, read_bytes = [], Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read.append(path) or read_bytes(path))
    page = Page(report.page(tmp_path))
    records = sum(path.name == "record.json" for path in read)
    for_the_table = table_records.SAMPLE + 1
    assert 0 <= records - evidence.MAX_RECORDS - for_the_table <= evidence.MAX_FAILURES
    assert "500 of the 2,000 records" in page.text
    assert f"first 500 of {len(pinfold.load(tmp_path)):,}" in page.text
    assert {selection.seeds for selection in undrawn} == {5}


def test_only_a_page_is_replaced(tmp_path):
    with pytest.raises(InputError, match=r"must end in \.html"):
        report.write(tmp_path, tmp_path / "results.csv")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_hostile_text_stays_text_in_a_browser(tmp_path):
    places = [
        "axis",
        "value",
        "region",
        "reason",
        "log",
        "warning",
        "version",
        "experiment",
        "source",
    ]
    said = {place: f"{place}:{HOSTILE}" for place in places}
    good = passed(
        said["region"], warnings=[said["warning"]], provenance={"compiler": said["version"]}
    )
    bad = Record(verdict="fail", reason=said["reason"], stderr=f"{said['log']}\0\x1b[2J\u202e")
    results = [({said["axis"]: "a"}, good), ({said["axis"]: said["value"]}, bad)]
    folder = tmp_path / "<b>$(x) 'y'"
    store(folder, results, experiment=said["experiment"], sources={said["source"]: "0"})
    report.write(folder, tmp_path / "page.html")

    flags = [
        "--headless",
        "--dump-dom",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
        "--disable-background-networking",
        "--disable-component-update",
    ]
    flags += [f"--user-data-dir={tmp_path}/profile", "--host-resolver-rules=MAP * ~NOTFOUND"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    command = ["chromium", *flags, (tmp_path / "page.html").as_uri()]
    page = Page(subprocess.check_output(command, text=True, timeout=300))

    assert [place for place in places if said[place] not in page.text] == []
    assert r"\x00\x1b[2J\u202e" in page.text
    assert not {"script", "b"} & {tag for tag, _ in page.elements}
    links = [each[key] for _, each in page.elements for key in ("src", "href") if key in each]
    assert all(link.startswith(("#", "data:")) for link in links)
    assert len(page.images) == 2
    assert Path(page.commands[-1][1]).parent == folder / "points"


def test_the_manuals_recipes(tmp_path, monkeypatch):
    manual = (ROOT / "docs/guide/figures.md").read_text()
    commands, code = re.findall(r"```(?:sh|python)\n(.*?)```", manual, re.DOTALL)
    shutil.copytree(ROOT / "results/quickstart", tmp_path / "results/quickstart")
    monkeypatch.chdir(tmp_path)
    for words in map(shlex.split, commands.splitlines()):
        app(words[1:], standalone_mode=False)
        assert Path(words[-1]).stat().st_size > 500
    assert "Not drawn" not in Path("report.html").read_text()
    exec(code, names := {})
    assert len(names["figure"].axes[0].patches) >= 4 * len(CAUSES)
