# SPDX-License-Identifier: MIT
"""The boards' published figures, and how errors against them are counted."""

from types import SimpleNamespace

import pytest

from pinfold.build import debian
from pinfold.studies.validation import published
from pinfold.studies.validation.comparison import Comparison, Role, all_met
from pinfold.studies.validation.hardware import packaged
from pinfold.studies.validation.hardware.boards import all_boards, load_board
from pinfold.support import sources
from pinfold.support.errors import InputError, SetupError

BOARDS = {board.name: board for board in all_boards()}
PI_2 = BOARDS["Raspberry Pi 2 B"]


def printed(*outputs):
    return SimpleNamespace(stdout="".join(f"{text}\f" for text in outputs))


def test_every_file_is_a_board_of_its_own():
    assert len(BOARDS) == len(sources.named_files("models/boards", ".toml"))


@pytest.mark.parametrize("board", BOARDS.values(), ids=BOARDS)
def test_each_fitted_constant_has_one_figure_that_is_no_test(board):
    figures = {name: each for table in board.figures.values() for name, each in table.items()}
    for name, constant in board.constants.items():
        assert not constant.fitted or figures[constant.fitted].fitted == name
    constants = board.profile.constants
    fitted = [figure.fitted for figure in figures.values() if figure.fitted]
    assert len(set(fitted)) == len(fitted)
    assert set(fitted) <= set(constants)
    for benchmark, table in board.figures.items():
        assert all(map(published.BENCHMARKS[benchmark].unit, table))


def test_a_figure_has_one_role(tmp_path):
    text = sources.named_files("models/boards", ".toml")["raspberry-pi-2"].read_text()
    (tmp_path / "board.toml").write_text(text.replace('"cycles.l2"', '"cycles.l2", aside = "x"'))
    with pytest.raises(InputError, match="either fitted or an aside"):
        load_board(tmp_path / "board.toml")


def test_a_curve_counts_once_and_only_with_its_tests():
    rows = [
        Comparison("one", "read at 1K", "ns", 10, 11),
        Comparison("one", "read at 2K", "ns", 10, 7),
        Comparison("one", "read at 4K", "ns", 10, 100, Role.FITTED),
        Comparison("other", "read at 1K", "ns", 10, 15),
        Comparison("one", "copy", "MB/s", 10, 10),
        Comparison("one", "fork", "us", 10, 100, Role.ASIDE),
    ]
    assert published.CurveTable("a", "A", rows).errors == pytest.approx([0.2, 0.5, 0])


def test_ratings_are_read_from_their_columns_in_7_zips_table():
    alone = "22:        483   100    470    471  |       8914   100    760    761\n"
    on_four = "22:       1272   293    423   1238  |      34872   397    749   2975\n"
    figures = PI_2.figures["7-zip"]
    found = packaged.SEVEN_ZIP.read(PI_2, figures, [printed(alone), printed(on_four)])
    assert found == {name: figure.value for name, figure in figures.items()}


def test_output_without_a_figure_is_shown():
    with pytest.raises(SetupError, match=r"7zr b .* printed no figure on Raspberry.*\nNo memory"):
        packaged.SEVEN_ZIP.read(PI_2, ["compress, 1 thread"], [printed("No memory")])


def test_a_benchmark_that_cannot_be_had_is_named_and_misses_the_target(monkeypatch):
    monkeypatch.setattr(debian, "mirrors", dict)
    p7zip = debian.Packages(("p7zip",), ("bullseye",), "armhf", "0.1")
    absent = SimpleNamespace(points=lambda *_: p7zip.unpacked())
    monkeypatch.setitem(published.BENCHMARKS, "7-zip", absent)
    validation = published.measure([published.Series(PI_2, "7-zip")])
    assert "Raspberry Pi 2 B, since this host cannot get p7zip 0.1" in str(validation.more[0])
    assert not all_met([validation])


def test_a_profile_with_no_tests_is_said_to_be_untested(monkeypatch):
    fitted = Comparison("board", "load", "cycles", 3, 3, Role.FITTED)
    tables = [
        published.CurveTable("zen3", "", [fitted]),
        published.CurveTable("cortex-a7", "", [Comparison("board", "copy", "MB/s", 1, 1)]),
    ]
    monkeypatch.setattr(published, "measure", lambda _: published.Validation("x", tables, {}))
    untested = [str(each).split()[0] for each in published.validate().more]
    assert untested == [name for name in sources.machines() if name != "cortex-a7"]
