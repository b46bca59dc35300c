# SPDX-License-Identifier: MIT
"""The figures that an experiment holds: checking them, and drawing them all."""

import re
import shutil
from pathlib import Path

import pytest

from pinfold.results.manifest import read_manifest, write_manifest
from pinfold.spec.experiment import load_experiment
from pinfold.spec.figures import check_figures
from pinfold.support.errors import InputError

ROOT = Path(__file__).parents[2]
EXPERIMENT = """
workload = "empty"
[axes]
cores = [1, 4]
domains = [2, 4]
policy = ["none", "eager", "lazy"]
"""
(IN_THE_MANUAL,) = re.findall(
    r"```toml\n(.*?)```", (ROOT / "docs/guide/figures.md").read_text(), re.DOTALL
)


def check(folder, figures, **options):
    (folder / "e.toml").write_text(EXPERIMENT + figures)
    check_figures(load_experiment(folder / "e.toml", **options))


def test_good_figures_pass_even_if_an_option_fixes_an_axis(tmp_path):
    check(tmp_path, "")
    check(tmp_path, IN_THE_MANUAL, policy="lazy")
    check(tmp_path, '[figures.a]\nx = "seed"\ny = "its own"\nown-scales = true\nwidth = 5')


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("percnt = true", "Did you mean 'percent'"),
        ('x = "core"', "Did you mean 'cores'"),
        ("x = [1]", "x: Input should be a valid string"),
        ('baseline = "policy=lru"', "Choose from: none, eager, lazy"),
        ('where = "cores"', "AXIS=VALUE"),
        ('order = "cores=4,2"', "unknown value of cores '2'"),
        ("percent = true", "needs a baseline"),
        ('kind = "pie"', "Choose from: lines"),
        ('width = "nan"', "column, page, or from 3 to 20"),
        ('output = "../a.pdf"', "with no folder"),
        ('output = "a.doc"', "unknown file type"),
        ('[figures.b]\noutput = "a.pdf"', "another figure is written to a.pdf"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(tmp_path, line, message):
    with pytest.raises(InputError, match=rf"e\.toml: figures\.[ab]: .*{message}"):
        check(tmp_path, f"[figures.a]\n{line}")


@pytest.fixture
def swept(tmp_path):
    folder = shutil.copytree(ROOT / "results/quickstart", tmp_path / "r")
    manifest = read_manifest(folder)
    write_manifest(folder, manifest.model_copy(update={"experiment": EXPERIMENT + IN_THE_MANUAL}))
    return folder


def test_one_command_writes_them_all(swept, invoke):
    assert invoke("plot", "r")[0] == 0
    assert (swept / "causes.pdf").exists()
    assert (swept / "overhead.pdf").exists()
    assert r"Cores & Lazy (ours) & eager & lru \\" in (swept / "overhead.tex").read_text()


def test_an_edited_experiment_needs_no_sweep_and_one_failure_stops_no_other(swept, invoke):
    (swept.parent / "e.toml").write_text('[figures.a]\ny = "speed"\n[figures.b]\noutput = "b.md"')
    status, said = invoke("plot", "r", "--experiment", "e.toml", "-o", "paper")
    assert (status, "figures.a: unknown metric 'speed'" in said) == (2, True)
    assert [each.name for each in (swept.parent / "paper").iterdir()] == ["b.md"]
    assert invoke("plot", "r", "--experiment", "e.toml", "--figure", "b")[0] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("r -o f.pdf", "needs --x AXIS and -o FILE"),
        ("r --x cores", "needs --x AXIS and -o FILE"),
        ("r --figure overhead --log", "take their options from it"),
        ("r --figure other", "Choose from: overhead, causes"),
        (f"{ROOT}/results/smv/cortex-a7/overhead", "has no [figures.NAME]"),
    ],
)
def test_refusals(swept, invoke, arguments, message):
    status, said = invoke("plot", *arguments.split())
    assert (status, message in said) == (2, True), said
