# SPDX-License-Identifier: MIT
"""Runs the isolation cases of tests/conformance on a kernel with lockdep and friends."""

import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from pinfold.backends.qemu import run_guest
from pinfold.build.guest import build_guests
from pinfold.build.kernel import Kernel
from pinfold.build.userland import Userland
from pinfold.sources import source
from pinfold.spec.architecture import ARM
from pinfold.spec.point import Point

SOURCES = sorted((Path(__file__).parents[1] / "conformance").glob("*.c"))
CASES = sorted(int(n) for path in SOURCES for n in re.findall(r"CASE\((\d+),", path.read_text()))
PROTECTING = ["eager", "lazy", "lru", "static"]
# A thousand processes take minutes on the debug kernel.
SLOW = 24
QUICK = [number for number in CASES if number != SLOW]

MATRIX = [(p, cores, domains) for p in PROTECTING for cores in (1, 4, 16) for domains in (1, 2, 11)]
# Every policy, core count and domain count, and each pair of the last two but one.
COVERING = [
    ("eager", 1, 11),
    ("eager", 4, 2),
    ("lazy", 1, 1),
    ("lazy", 4, 11),
    ("lazy", 16, 2),
    ("lru", 1, 2),
    ("lru", 16, 1),
    ("static", 16, 11),
]


def outcomes(cases, driver=None, **options):
    """Each case's number, with "ok", "skip" or its line of the report."""
    point = Point.parse({"workload": "empty", "args": map(str, cases), "timeout": 1500, **options})
    (guest,) = build_guests([point])
    files = guest.files | {"program": Userland(ARM).own_program(SOURCES)}
    files["shreds.ko"] = driver or files["shreds.ko"]
    record = run_guest(replace(guest, files=files))

    assert record.verdict in ("pass", "fail"), (record.reason, record.stdout)
    found = {
        int(line[2]): line[0] if line[1] else "skip" if "# SKIP" in line[0] else "ok"
        for line in re.finditer(r"(?m)^(not )?ok (\d+) .*", record.stdout)
    }
    assert list(found) == list(cases)
    return found


@pytest.mark.parametrize(
    ("policy", "cores", "domains"),
    [pytest.param(*row, marks=[] if row in COVERING else pytest.mark.full) for row in MATRIX],
)
def test_isolation_holds(policy, cores, domains):
    found = outcomes(QUICK, policy=policy, cores=cores, domains=domains, kernel_config="debug")

    skipped = set() if cores > domains else {101}
    if policy == "static":
        skipped |= (
            {8, 101} | ({5} if domains < 3 else set()) | ({3, 4, 7, 25} if domains < 2 else set())
        )
    assert found == {number: "skip" if number in skipped else "ok" for number in QUICK}


@pytest.mark.parametrize("kernel", [None, pytest.param("debug", marks=pytest.mark.full)])
def test_killed_processes_leak_nothing(kernel):
    assert outcomes([SLOW], cores=1, kernel_config=kernel) == {SLOW: "ok"}


def test_isolation_holds_on_stock_qemu_with_truly_parallel_cores():
    found = outcomes(QUICK, backend="stock-qemu", cores=4, domains=2, kernel_config="debug")
    assert set(found.values()) == {"ok"}


def test_the_cases_fail_without_protection():
    denials = [1, 2, 3, 4, 6, 7, 8, 10]
    for outcome in outcomes(denials, policy="none", cores=1).values():
        assert re.search("denied|EFAULT|wait status", outcome)


@pytest.mark.parametrize(
    ("mutant", "case"),
    [
        ("skip-eviction", 3),
        ("tag-one-half", 25),
        ("open-across-switch", 2),
        ("fork-copies-pool", 102),
    ],
)
def test_a_broken_driver_is_caught(tmp_path, monkeypatch, mutant, case):
    for part in ("guest-kernel", "models"):
        shutil.copytree(source(part), tmp_path / part)
    patch = Path(__file__).parents[1] / "mutants" / f"{mutant}.patch"
    subprocess.run(["patch", "-p1", "-i", patch], cwd=tmp_path / "guest-kernel/shreds", check=True)
    with monkeypatch.context() as changed:
        changed.setenv("PINFOLD_TREE", str(tmp_path))
        driver = Kernel(ARM).driver

    assert re.search(r"denied\(|msync", outcomes([case], driver, cores=1)[case])
