# SPDX-License-Identifier: MIT
"""No command replaces an input, a sweep's own file or a file of another kind."""

import os
import shutil
from pathlib import Path

import pytest

from pinfold.backends.common import keep_logs
from pinfold.results import file_kinds, outputs
from pinfold.results.channel import parse_channel
from pinfold.results.record import Record
from pinfold.spec.accesses import Accesses
from pinfold.studies.conformance.junit import write_junit
from pinfold.studies.conformance.results import Result
from pinfold.support.errors import InputError

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "tests/fixtures/samples"
TRACE = (SAMPLES / "trace-1.csv").read_text()
FILES = {
    "p.c": '#include "empty.h"\nint main(void) { return 0; }',
    "empty.h": "",
    "project/Makefile": "p: p.c",
    "project/p.c": 'asm(".incbin \\"built-in.csv\\"; .balign 4"); int main(void) { return 0; }',
    "project/built-in.csv": TRACE,
    "project/config.h": "",
    "data/t.csv": TRACE,
    "data/stdout": "expected output",
    "p.profile": Accesses().text(),
    "mine.csv": "cores,cycles\n1,2\n",
    "mine.md": "| a |\n| - |\n| 1 |\n\ncycles.\n\nMore of my own.\n",
    "mine.pdf": "%PDF-1.5\n/Creator (Matplotlib v3)",
    "mine.svg": "<?xml version='1.0'?><svg/>",
    "mine.tex": r"\documentclass{article}",
    "mine.html": "<!DOCTYPE html>\n<title>Mine</title>",
    "mine.json": '{"traceEvents": []}',
    "mine.xml": '<?xml version="1.0"?><testsuites name="pytest tests"/>',
    "theirs/hardware.csv": "board,price",
    "theirs/host.json": "{}",
    "theirs/claims.csv": "claim,amount",
    "theirs/cortex-a7_lazy_cores=4_domains=11/cases-from-1/stdout": "mine",
}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def home(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    shutil.copytree(SAMPLES / "results-2", tmp_path / "r")
    (tmp_path / "link.csv").symlink_to("data/t.csv")
    (tmp_path / "hard.csv").hardlink_to(tmp_path / "data/t.csv")
    (tmp_path / "table.csv").symlink_to("r/results.csv")
    (tmp_path / "loop.png").symlink_to("loop.png")
    return tmp_path


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run p.c --trace p.c", "is not a trace"),
        ("run p.c --trace empty.h", "is an input"),
        ("run project --trace project/config.h", "is an input"),
        ("run project --trace project/built-in.csv", "is an input"),
        ("run p.c --file data --trace link.csv", "is an input"),
        ("run p.c --file data/t.csv --trace hard.csv", "is an input"),
        ("run p.c --trace mine.csv", "is not a trace"),
        ("run p.c --trace r/points/t.csv", "belongs to the sweep"),
        ("run p.c --trace p.c/t.csv", "p.c is not a folder"),
        ("run p.c --logs data", "is not a log"),
        ("run p.c --logs r/points/0_status=0", "belongs to the sweep"),
        ("run p.c --logs new --trace new/stdout", "two outputs"),
        ("run p.c --machine zen3 --variants 2 --log-accesses mine.csv", "is not a profile"),
        (
            "run p.c --machine zen3 --variants 2 --access-profile p.profile "
            "--log-accesses p.profile",
            "is an input",
        ),
        ("test --junit mine.xml", "is not a test report"),
        ("test --logs theirs", "is not a log"),
        ("plot r --x status -o mine.pdf", "is not a figure"),
        ("plot r --x status -o mine.svg", "is not a figure"),
        ("plot r --x status -o loop.png", "leads to itself"),
        ("table r -o mine.csv", "is not a table"),
        ("table r -o mine.md", "is not a table"),
        ("table r -o mine.tex", "is not a table"),
        ("table r -o table.csv", "belongs to the sweep"),
        ("report r -o mine.html", "is not a report"),
        ("timeline data/t.csv -o mine.json", "is not a timeline"),
        ("timeline data/t.csv -o r/sweep.json", "belongs to the sweep"),
        ("compare r r --markdown mine.md", "is not a summary"),
        ("validate --results theirs", "is not a table of a validation"),
        ("calibrate --results theirs", "is not a summary of a validation"),
        ("calibrate -o r/sweep-sources/new.toml", "belongs to the sweep"),
        ("reproduce shreds --only figure6 -o theirs", "is not a table of claims"),
        ("export-patches r/points/new", "belongs to the sweep"),
        ("sweep r/sweep-sources/e.toml -o r", "is an input"),
        ("sweep micro --file r/results.csv -o r", "is an input"),
        ("tournament micro -o r/points/inner", "belongs to the sweep"),
    ],
)
def test_a_refusal_changes_nothing(home, invoke, command, message):
    before = contents(home)
    status, said = invoke(*command.split())
    assert (status, message in said) == (2, True), said
    assert contents(home) == before


@pytest.mark.parametrize(
    "command",
    [
        *(f"plot r --x status -o out.{suffix}" for suffix in ("pdf", "svg", "png")),
        *(f"table r --baseline status=0 -o out.{suffix}" for suffix in ("csv", "md", "tex")),
        "table r --y l1d_misses -o out.csv",
        "timeline data/t.csv -o out.json",
        "compare r r --markdown out.md",
    ],
)
def test_an_output_replaces_an_empty_file_and_then_itself(home, invoke, command):
    (output := home / command.split()[-1]).touch()
    statuses = set()
    for _ in range(2):
        before = output.stat().st_ino
        statuses.add(invoke(*command.split())[0])
        assert output.stat().st_ino != before
    assert statuses == {int(command.startswith("compare"))}
    assert output.stat().st_size > 0


def test_what_a_run_wrote_may_be_replaced_even_inside_its_project(home, invoke):
    (home / "project/t.csv").write_text(TRACE)
    command = ["qemu", "-serial", "file:channel", "-icount"]
    keep_logs(Record(verdict="pass"), home / "project/logs", b"", parse_channel(b""), command, [])
    assert invoke("run", "project", "--trace", "project/t.csv", "--logs", "project/logs") is None

    write_junit([Result("p", "1", "t")], home / "j.xml")
    assert invoke("test", "--junit", "j.xml") is None


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("results/validation/hardware.csv", file_kinds.VALIDATIONS[".csv"]),
        ("results/validation/hardware.json", file_kinds.VALIDATIONS[".json"]),
        ("results/mvee/claims.csv", file_kinds.CLAIMS),
        ("results/mvee/figure3.png", file_kinds.FIGURES[".png"]),
        ("results/applications/cortex-a7/applications/measures.csv", file_kinds.MEASURES),
        ("tests/fixtures/samples/accesses-1.txt", file_kinds.ACCESSES),
    ],
)
def test_stored_outputs_are_known(name, kind):
    assert kind.fits(ROOT / name)
    assert not kind.fits(ROOT / "README.md")


def test_links_and_streams(home):
    (home / "data/t.csv").chmod(0o600)
    outputs.write_text(home / "link.csv", file_kinds.TRACE, "# pinfold_trace=new")
    assert (home / "data/t.csv").read_text() == "# pinfold_trace=new"
    assert (home / "data/t.csv").stat().st_mode & 0o777 == 0o600
    assert (home / "hard.csv").read_text() == TRACE

    reader, writer = os.pipe()
    outputs.write_text(Path(f"/dev/fd/{writer}"), file_kinds.SUMMARY, "piped")
    os.close(writer)
    with os.fdopen(reader) as piped:
        assert piped.read() == "piped"


def test_a_failure_half_way_keeps_the_earlier_output(home):
    def fail():
        with outputs.writing(home / "data/t.csv", file_kinds.TRACE) as file:
            file.write(b"half")
            raise InputError("no more")

    before = contents(home)
    with pytest.raises(InputError, match="no more"):
        fail()
    assert contents(home) == before
