# SPDX-License-Identifier: MIT
"""Tables for papers, pull requests and spreadsheets."""

import csv
import io
import shutil
import subprocess

import pandas as pd
import pytest

from pinfold.selection import Request, select
from pinfold.support.errors import InputError
from pinfold.tables import export, latex

NAMES = [
    *(r"\input{/dev/null}", "50% & more", "$x_1^2$ #1", "[1pt]", "*", "~a|b<c>", "}{"),
    *("a--b,,c", "!`'\"", "=1+1", "naïve Å ç", "池\n\x1b", "^^5c"),
]
RATIOS = Request(x="cores", baseline="policy=none", where=["policy=lazy", "policy=eager"])


def results(axes, rows):
    table = pd.DataFrame(rows, columns=[*axes, "verdict", "cycles"])
    return table.assign(region="program")[[*axes, "verdict", "region", "cycles"]]


@pytest.fixture
def seeded():
    """lazy costs 2, 3 and 4 times the baseline. On 4 cores, its last seed and all of eager fail."""
    return results(
        ["cores", "policy", "seed"],
        [
            (cores, policy, seed, "fail" if fails else "pass", 1000 * seed * cost)
            for cores in (4, 1)
            for seed in (1, 2, 3)
            for policy, cost in (("none", 1), ("lazy", seed + 1), ("eager", 5))
            for fails in [cores == 4 and (policy == "eager" or (policy, seed) == ("lazy", 3))]
        ],
    )


@pytest.fixture
def hostile():
    rows = [(name, column, "pass", 1234) for name in NAMES for column in ("@a_b", "c")]
    return select(results(["-a_1", "b"], rows), Request(x="-a_1"))


def test_markdown_has_the_interval_and_marks_ties_and_missing_seeds(seeded):
    assert export.as_markdown(select(seeded, RATIOS)).splitlines() == [
        "| cores |                    lazy |         eager |",
        "| ----: | ----------------------: | ------------: |",
        "|     1 |     3.000 ± 2.484 (tie) | 5.000 ± 0.000 |",
        "|     4 | 2.500 ± 6.353 (2) (tie) |           n/a |",
        "",
        "cycles relative to policy=none. Mean of 3 seeds ± its 95% confidence interval. "
        "(n): only n seeds have a number. (tie): the interval holds 1. n/a: no number.",
        "<!-- pinfold table -->",
    ]


def test_csv_has_a_row_for_each_number(seeded):
    header, *rows = csv.reader(io.StringIO(export.as_csv(select(seeded, RATIOS))))
    assert header[:3] == ["cores", "policy", "cycles relative to policy=none"]
    assert header[3:] == ["sd", "min", "max", "seeds", "low", "high", "tie"]
    *numbers, low, high, tie = rows[2][2:]
    assert (rows[2][:2], numbers, tie) == (["1", "lazy"], ["3", "1", "2", "4", "3"], "true")
    assert (float(low), float(high)) == pytest.approx((0.516, 5.484), abs=1e-3)
    assert ["1", "eager", "5", "0", "5", "5", "3", "5", "5", "false"] in rows
    assert ["4", "eager", "", "", "", "", "0", "", "", ""] in rows


def test_a_spreadsheet_finds_no_formula(hostile):
    rows = list(csv.reader(io.StringIO(export.as_csv(hostile))))
    assert rows[0] == ["'-a_1", "b", "cycles"]
    assert rows[1] == [NAMES[0], "'@a_b", "1234"]
    assert [row[0].removeprefix("'") for row in rows[1::2]] == NAMES
    assert not any(cell.startswith(("=", "@", "-")) for row in rows for cell in row)


def test_latex_lines_up_means_and_spreads(seeded):
    text = export.as_latex(select(seeded, RATIOS))
    assert r"\begin{tabular}{rr@{}lr@{}l}" in text
    assert r"4 & 2.500 & \,$\pm$\,6.353\,(2)\,(tie) & n/a &  \\" in text


def test_latex_escapes():
    assert latex.escape(r"[a_b] \x 5% --") == r"{[}a\_b{]} \textbackslash{}x 5\% -{}-"
    assert latex.escape("é池") == r"\'{e}\textbackslash{}u6c60"


@pytest.mark.full
@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")),
    reason="needs pdflatex, with booktabs, and pdftotext",
)
def test_a_real_latex_prints_names_as_they_were_typed(seeded, hostile, tmp_path):
    export.save(hostile, tmp_path / "names.tex")
    export.save(select(seeded, RATIOS), tmp_path / "seeds.tex")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}"
        r"\input{names}\par\input{seeds}\end{document}"
    )
    for command in ("pdflatex -halt-on-error paper", "pdftotext -layout paper.pdf"):
        subprocess.run(command.split(), cwd=tmp_path, stdin=subprocess.DEVNULL, check=True)
    text = (tmp_path / "paper.txt").read_text()

    assert text.count("1,234") == 2 * len(NAMES)
    for name in (r"\input{/dev/null}", "50% & more", "[1pt]", "a|b<c>", "a--b,,c", r"\u6c60\n\x1b"):
        assert name in text
    assert "2.500±6.353(2)" in text.replace(" ", "")


def test_a_table_too_long_to_read_is_refused_and_csv_is_not(tmp_path):
    count = export.MAX_ROWS + 1
    selection = select(results(["n"], [(n, "pass", n) for n in range(count)]), Request())
    with pytest.raises(InputError, match=r"1,001 rows .* or write a \.csv"):
        export.save(selection, tmp_path / "t.tex")
    export.save(selection, tmp_path / "t.CSV")
    assert len(pd.read_csv(tmp_path / "t.CSV")) == count


def test_the_command_never_replaces_the_results(cli, seeded, tmp_path):
    seeded.to_csv(tmp_path / "results.csv", index=False)
    before = (tmp_path / "results.csv").read_bytes()
    refused = cli("table", tmp_path, "-o", "results.csv")
    assert (refused.returncode, (tmp_path / "results.csv").read_bytes()) == (2, before)

    written = cli("table", tmp_path, "-o", "new/t.md")
    assert "4 of 18 points have no number" in written.stderr
    assert "| 2,000 ± 2,484 |" in (tmp_path / "new/t.md").read_text()
