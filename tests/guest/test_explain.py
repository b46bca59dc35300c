# SPDX-License-Identifier: MIT
"""pinfold explain: exact, harmless, and right about a program whose split is known."""

import json
import subprocess
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pinfold.boot.building import build_guests
from pinfold.explain.explanation import explain
from pinfold.spec.architecture import ARM
from pinfold.spec.counters import METRICS
from pinfold.spec.point import Point

SPLIT = Path(__file__).parents[1] / "fixtures/programs/split.c"
CONTENDED = "pools --threads 8 --pools 16 --shreds 100 --work 50 --preempt 30"
each_machine = pytest.mark.parametrize(
    "machine", ["cortex-a7", "cascadelake", pytest.param("cortex-a53-poe", marks=pytest.mark.full)]
)


def explained(tmp_path, command, region, **options):
    workload, *args = str(command).split()
    (guest,) = build_guests([Point.parse({"workload": workload, "args": args, **options})])
    return explain(guest, region, tmp_path)


@each_machine
def test_every_counter_adds_up_and_is_that_of_a_plain_run(tmp_path, run, machine):
    record, found = explained(tmp_path, CONTENDED, "loop", machine=machine, seed=2)
    assert record.regions == run(CONTENDED, machine=machine, seed=2).regions

    total, region = Counter(), record.regions["loop"]
    for counters in found.functions.values():
        total.update(counters)
    expected = {name: getattr(region, name) for name in METRICS} | {"cycles": region.busy_cycles}
    for name in set(METRICS) - {"busy_cycles", "idle_cycles"}:
        assert total[name] == expected[name], name
    assert found.modes["waiting"] == pytest.approx(region.idle_cycles, rel=0.05, abs=8000)

    retagging = {f.object for f, counters in found.functions.items() if counters["retags"]}
    assert retagging == {"shreds.ko"}
    unnamed = sum(c["cycles"] for f, c in found.functions.items() if f.name.startswith("0x"))
    assert unnamed < region.busy_cycles / 50


@each_machine
def test_a_known_split_and_its_callers(tmp_path, machine):
    record, found = explained(tmp_path, SPLIT, "loops", machine=machine, cores=1)
    cycles = {f.name: counters["cycles"] for f, counters in found.functions.items()}
    for name, share in {"tenth": 0.1, "three_tenths": 0.3, "six_tenths": 0.6}.items():
        assert cycles[name] / record.regions["loops"].busy_cycles == pytest.approx(share, abs=0.01)
    longest = found.stacks.most_common(1)[0][0]
    assert [f.name for f in longest[-3:]] == ["main", "outer", "six_tenths"]
    # The timer's interrupts come on top of whatever ran, and leave its stack as it was.
    assert sum(stack[-1].name == "six_tenths" for stack in found.stacks) == 1


@each_machine
def test_it_says_where_a_core_went_idle(tmp_path, machine):
    record, found = explained(tmp_path, SPLIT, "wait", machine=machine, cores=1)
    (place, _), cycles = found.waits.most_common(1)[0]
    assert place.name.startswith("futex_")
    assert cycles > 0.5 * record.regions["wait"].idle_cycles


def test_a_stripped_program_and_its_library(cli, tmp_path):
    source = tmp_path / "fill.c"
    source.write_text(
        "#include <stdlib.h>\n#include <string.h>\n"
        "int main(int argc) { return !memset(malloc(1 << 20), argc, 1 << 20); }"
    )
    subprocess.run([ARM.cc, "-s", "-o", tmp_path / "stripped", source], check=True)
    functions = cli("explain", "stripped", "--json", "--checker", "off").record["functions"]
    objects = {each["object"] for each in functions}
    assert objects >= {"program", "libc.so.6", "ld-linux-armhf.so.3", "kernel", "init"}
    assert "[no file]" not in objects
    assert ("memset", "libc.so.6") in {(each["name"], each["object"]) for each in functions}


def test_differences_from_a_baseline_and_their_files(cli, run, tmp_path):
    command = ["pools", "--cores=1", "--region=loop", "--baseline", "policy=none", "-o", "out"]
    functions = cli("explain", *command, "--json", "--", "--shreds", "200").record["functions"]
    ours, none = (run("pools --shreds 200", cores=1, policy=p) for p in ("lazy", "none"))
    added = ours.regions["loop"].busy_cycles - none.regions["loop"].busy_cycles
    assert sum(each["cycles"] for each in functions) == added

    stacks = json.loads((tmp_path / "out/stacks.speedscope.json").read_text())
    assert sum(stacks["profiles"][0]["weights"]) == ours.regions["loop"].busy_cycles
    for name in ("flame.svg", "flame-difference.svg"):
        assert "sys_ioctl" in "".join(
            ElementTree.parse(tmp_path / "out" / name).getroot().itertext()
        )
    assert (tmp_path / "out/report.html").read_text().count("data:image/svg+xml") >= 2


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--baseline", "none"], "must have the form OPTION=VALUE"),
        (["--baseline", "polcy=none"], "Did you mean 'policy'"),
        (["--backend", "stock-qemu"], "only the back end qemu"),
        (["--checker", "hunt"], "no counts"),
    ],
)
def test_refusals_come_before_any_build(invoke, arguments, said):
    status, output = invoke("explain", "empty", *arguments)
    assert status == 2
    assert said in output
