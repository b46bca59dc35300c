# SPDX-License-Identifier: MIT
"""A results.csv that was cut short, or that has been through a spreadsheet."""

import csv
import io
import re
import shutil

import pytest

import pinfold
from pinfold.results import table
from pinfold.results.compare.judgement import judge
from pinfold.results.compare.rules import Rule
from pinfold.results.manifest import Manifest
from pinfold.results.record import Record, Region
from pinfold.spec.counters import CAUSES, METRICS
from pinfold.support.errors import InputError
from pinfold.sweep.folder import ResultsFolder

GATE = [Rule.parse("cycles>+5%")]


def region(each):
    """Two cores, on which six causes take `each` cycles."""
    counters = dict.fromkeys(METRICS, 2000) | dict.fromkeys(CAUSES, each)
    totals = {"cycles": 4 * each, "busy_cycles": 6 * each, "idle_cycles": 2 * each}
    return Region(**counters | totals, per_core=[])


@pytest.fixture
def folder(tmp_path):
    results = []
    for index, share in enumerate([0.5, 1, 2]):
        labels = {"share": share, "name": "=a, b; c"}
        regions = {"program": region(1_234_567 + index), "loop": region(7_654_321 + index)}
        outcome = {"verdict": "pass", "regions": regions} if index else {"verdict": "fail"}
        results.append((labels, Record(**outcome, provenance={"axes": labels})))
        (point := ResultsFolder(tmp_path / "r").point(index, 3, "x")).mkdir(parents=True)
        (point / "record.json").write_text(results[-1][1].model_dump_json())
    (tmp_path / "r/sweep.json").write_text(Manifest(axes=list(labels), points=3).model_dump_json())
    table.write(tmp_path / "r", list(labels), results)
    return tmp_path / "r"


def saved(text, count=str, **dialect):
    rows = csv.reader(io.StringIO(text))
    csv.writer(out := io.StringIO(), **dialect).writerows(
        [count(int(cell)) if cell.isdigit() and i > 1 else cell for i, cell in enumerate(row)]
        for row in rows
    )
    return out.getvalue()


HARMLESS = {
    "semicolons": lambda text: saved(text, delimiter=";").replace("0.5", "0,5"),
    "tabs": lambda text: saved(text, delimiter="\t", lineterminator="\r"),
    "quotes": lambda text: "\ufeff" + saved(text, quoting=csv.QUOTE_ALL, lineterminator="\n"),
    "title": lambda text: f"sep=,\nMy results,,\n\n{text},,,\n\n",
    "no last line end": str.rstrip,
    "thousands": lambda text: saved(text, "{:,}".format),
    "points for thousands": lambda text: saved(text, lambda n: f"{n:,}".replace(",", ".")),
    "decimals": lambda text: saved(text, "{:.2f}".format),
    "exponents with every digit": lambda text: saved(text, "{:.9E}".format),
    "capitals": lambda text: text.replace("verdict", "Verdict").replace("busy_c", "Busy C"),
    "notes": lambda text: text.replace("\r\n", ",note\r\n"),
}
HARMFUL = {
    "has rounded$": lambda text: saved(text, lambda n: f"{n:.2E}" if n > 1e6 else n),
    "do not add up": lambda text: saved(text, lambda n: int(float(f"{n:.2E}"))),
    "line 6 is cut short, after 5 of": lambda text: text[: text.rindex("loop,") + 8],
    "cut short in idle_cycles": lambda text: text[:-4],
    "is cut short, after 3 of": lambda text: text[: text.rindex("pass") + 2],
    "is not a count": lambda text: text.replace(",2000,", ",########,", 1),
    "left zeros": lambda text: text[:-50] + "\0" * 50,
    "line 1 must name": lambda text: text[:9],
}


def change(folder, how):
    file = folder / "results.csv"
    file.write_bytes(how(file.read_bytes().decode()).encode())


@pytest.mark.parametrize("how", HARMLESS)
def test_another_spelling_reads_the_same_without_records(folder, how):
    whole = pinfold.load(folder)
    assert (list(whole.share), whole.cycles[4]) == ([0.5, 1, 1, 2, 2], 4 * 7_654_323)
    shutil.rmtree(folder / "points")
    change(folder, HARMLESS[how])
    assert pinfold.load(folder).equals(whole)


@pytest.mark.parametrize("cause", HARMFUL)
def test_lost_digits_come_from_the_records_or_are_refused(folder, cause, capsys):
    whole = pinfold.load(folder)
    change(folder, HARMFUL[cause])
    assert pinfold.load(folder).equals(whole)
    assert "Reading the records instead" in capsys.readouterr().err

    for point in sorted(folder.glob("points/*"))[1:]:
        shutil.rmtree(point)
    if cause == "line 1 must name":
        shutil.rmtree(folder / "points")
    with pytest.raises(InputError) as refusal:
        pinfold.load(folder)
    assert re.search(cause, str(refusal.value).partition(". The folder lacks")[0])


@pytest.mark.parametrize(
    "how",
    [
        lambda text: "".join(text.splitlines(True)[:-1]),
        lambda text: "".join(text.splitlines(True)[:2]),
        lambda text: text.replace(str(4 * 7_654_323), "30600000"),
    ],
)
def test_only_the_records_show_some_losses(folder, how):
    whole = pinfold.load(folder)
    change(folder, how)
    assert pinfold.load(folder).equals(whole)


def test_no_gate_passes_a_table_that_lacks_rows(folder, tmp_path, invoke):
    shutil.rmtree(folder / "points")
    change(folder, lambda text: text.replace("fail,program,", "pass,other,1"))
    cut = shutil.copytree(folder, tmp_path / "cut")
    assert judge(cut, folder, GATE).failures == []

    change(cut, lambda text: "".join(text.splitlines(True)[:-1]))
    (failure,) = judge(cut, folder, GATE).failures
    assert failure.endswith("the old table is cut short before loop")

    change(cut, lambda text: "".join(text.splitlines(True)[:-1]))
    for old, new in ((cut, folder), (folder, cut), (cut, cut)):
        for rules in (GATE, []):
            assert "cut is unfinished: it has 2 of its 3" in judge(old, new, rules).failures[0]
    assert "warning: cut is unfinished" in invoke("table", "cut", "-o", "t.md")[1]
    status, said = invoke("bisect", "micro", "--against", "cut", "--fail-if", "cycles>+5%")
    assert (status, "is unfinished" in said) == (2, True)
