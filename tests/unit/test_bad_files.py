# SPDX-License-Identifier: MIT
"""Files and names that no parser expects are refused with their cause, and without a traceback."""

import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from pinfold import cli as command_line
from pinfold.spec.accesses import read_accesses
from pinfold.support.errors import InputError

SAMPLES = Path(__file__).parents[1] / "fixtures/samples"
HUGE = "7" * 6000
TOML = {
    "decimal": (f"a = {HUGE}", "does not fit into 64 bits"),
    "hexadecimal": (f"format = 0x{HUGE}", "does not fit into 64 bits"),
    "lists": ("a = " + "[" * 3000, "more than 16 deep"),
    "tables": ("a = " + "{a = " * 3000, "more than 16 deep"),
    "dotted keys": ("format" + ".a" * 1200 + " = 1", "more than 16 deep"),
}


@pytest.mark.parametrize("name", TOML)
@pytest.mark.parametrize("command", ["sweep", "run empty --machine"])
def test_toml(invoke, tmp_path, command, name):
    text, cause = TOML[name]
    (tmp_path / "f.toml").write_text(text)
    status, said = invoke(*command.split(), "f.toml")
    assert (status, "f.toml: " in said, cause in said) == (2, True, True)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("sweep.json", "[" * 9000, "sweep.json: is damaged"),
        ("sweep.json", f'{{"axes": [], "points": {HUGE}}}', "sweep.json: is damaged"),
        ("results.csv", f"verdict,region,cycles\npass,program,{HUGE}\n", "is not a count"),
        ("results.csv", "verdict,region,cycles\npass,program,inf\n", "is not a count"),
        ("results.csv", '"verdict,region"\n', "must name verdict and region"),
        ("results.csv", 'verdict,region\n"' + "x" * 200_000, "unclosed quote"),
        ("results.csv", None, "is not a regular file"),
    ],
    ids=lambda text: str(text)[:24],
)
def test_a_sweeps_files(invoke, tmp_path, name, text, cause):
    folder = shutil.copytree(SAMPLES / "results-2", tmp_path / "r", ignore=lambda *_: ["points"])
    (folder / name).unlink()
    (folder / name).mkdir() if text is None else (folder / name).write_text(text)
    status, said = invoke("compare", "r", "r")
    assert (status, cause in said) == (2, True)


@pytest.mark.parametrize("line", [f"profile {HUGE}", f"site program+0x1 mov {HUGE}"], ids=len)
def test_a_profile_of_accesses(tmp_path, line):
    (tmp_path / "p").write_text(f"mvee: {line}\n")
    with pytest.raises(InputError, match=r"has format|line 1 is not from a profile"):
        read_accesses(tmp_path / "p")


def test_odd_names(cli, invoke, tmp_path):
    assert "unknown workload" in cli("run", "caf\udce9.c").stderr
    (tmp_path / "loop").symlink_to("loop")
    assert invoke("rerun", "loop")[0] == 2


def test_a_bug_is_no_verdict(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr("pinfold.cli.show.show_names", lambda _: 1 / 0)
    monkeypatch.setattr(sys, "argv", ["pinfold", "list"])
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert command_line.exit_status() == 3

    (details,) = tmp_path.iterdir()
    assert str(details) in capsys.readouterr().err
    assert "ZeroDivisionError" in details.read_text()
