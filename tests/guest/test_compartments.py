# SPDX-License-Identifier: MIT
"""Salus compartments: reports, workloads, and users' own. test_views.py runs the kernel's cases."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import pinfold

ARM, X86 = "cortex-a7", "cascadelake"
PROGRAMS = Path(__file__).parents[1] / "fixtures/programs/salus"
full = pytest.mark.full
BOTH = pytest.mark.parametrize("machine", [ARM, X86])
QUICK_ON_ARM = pytest.mark.parametrize("machine", [ARM, pytest.param(X86, marks=full)])


def answers(record):
    return dict(line.split(" ", 1) for line in record.stdout.splitlines())


@BOTH
def test_only_the_genuine_compartment_is_authenticated(run, machine):
    record = run(PROGRAMS / "reports.c", machine=machine, cores=1)
    errors = {
        "tampered": "EBADMSG",
        **dict.fromkeys(["larger", "extra_entry", "not_strict", "extra_stack"], "EINVAL"),
        **dict.fromkeys(["stranger", "stranger_in_disguise", "edited_report"], "EKEYREJECTED"),
        "other_subject": "EACCES",
        "anothers_report": "EINVAL",
        **dict.fromkeys(["genuine", "again", "recreated_for_new_judges"], "ok"),
        **dict.fromkeys(["twin", "recreated"], "ESTALE"),
    }
    expected = {name: f"{error} {error}" for name, error in errors.items()}

    assert answers(record) == expected | {"destroyed": "ENOENT ESRCH"}
    # The second time there is no signature to check, and no hash.
    assert record.regions["again"].instructions < record.regions["genuine"].instructions / 50


@QUICK_ON_ARM
def test_the_signer_serves_the_validator_alone(run, machine):
    assert answers(run(PROGRAMS / "signer.c", machine=machine, cores=1)) == {
        "unprotected": "ENOENT nothing",
        **dict.fromkeys(["parser", "signer", "logger"], "EACCES nothing"),
        "strangers_validator": "EKEYREJECTED nothing",
        **dict.fromkeys(
            ["stolen_report", "round_the_parser", "round_the_signer"], "EINVAL nothing"
        ),
        **dict.fromkeys(["report_in_the_signer", "job_in_the_parser"], "EFAULT nothing"),
        "changed_certificate": "EBADMSG nothing",
        "signed": "a.example.org",
        **dict.fromkeys(["validator", "validator_again"], "ok signature"),
        **dict.fromkeys(["stolen_report_later", "second_validator"], "ESTALE nothing"),
        "second_key": "EEXIST nothing",
    }


@QUICK_ON_ARM
def test_the_service_logs_what_it_signs(run, machine):
    record = run("certify --requests 2", machine=machine, cores=1)
    assert re.findall(r"signed (\S+)", record.stdout) == [f"host{i}.example.org" for i in range(3)]
    # Into each of the four parts, and out again. The logger's line may wake init, and a worker of
    # the kernel's.
    assert 2 * 8 <= record.regions["later"].view_switches <= 2 * 10


@BOTH
def test_a_call_changes_view_twice_and_flushes_nothing(run, machine):
    regions = run("crossings --iterations 20", machine=machine, cores=1).regions
    for name in ("compartment", "compartment_by_fault"):
        each = regions[name]
        assert (each.view_switches, each.view_faults, each.tlb_invalidations) == (40, 0, 0)
    assert regions["compartment"].fault_cycles == 0 < regions["compartment_by_fault"].fault_cycles
    assert regions["checked_system_call"].view_switches == 0


@QUICK_ON_ARM
@pytest.mark.parametrize("content", ["letters", pytest.param("random", marks=full)])
def test_gunzip_crosses_for_each_buffer(run, machine, content):
    regions = run(f"gunzip --size 100K --runs 1 --content {content}", machine=machine).regions
    assert regions["plain"].view_switches == 0
    assert regions["compartment"].view_switches >= 2 * 4


@QUICK_ON_ARM
@pytest.mark.parametrize("isolation", ["compartments", "none", pytest.param("unsplit", marks=full)])
@pytest.mark.parametrize("model", ["threads", pytest.param("processes", marks=full)])
def test_the_tls_server_answers(run, machine, isolation, model):
    command = f"tls --isolation {isolation} --model {model} --workers 2 --clients 3 --requests 4"
    record = run(command, machine=machine, cores=2)
    assert record.stdout == "4 responses of 74 bytes\n"
    assert (record.regions["requests"].view_switches >= 4 * 10) == (isolation == "compartments")


@pytest.mark.full
def test_an_edit_to_a_compartment_reruns_its_point(cli, tmp_path):
    (tmp_path / "main.c").write_text(
        '#include <salus.h>\n#include <stdio.h>\nSALUS_IMAGE(image, "in/inner.c");\n'
        "int main(void) { struct salus_layout it; salus_load(&image, &it);\n"
        'printf("%ld", salus_call(&it, 0, NULL, NULL)); }'
    )
    (tmp_path / "in").mkdir()
    (tmp_path / "in/inner.c").write_text(
        '#include <salus_compartment.h>\n#include "value.h"\n'
        "static long get(void *unused) { return VALUE; }\nSALUS_ENTRIES(get);"
    )
    (tmp_path / "e.toml").write_text('workload = "main.c"\ncores = 1')
    for value in ("7", "8"):
        (tmp_path / "in/value.h").write_text(f"#define VALUE {value}\n")
        assert cli("sweep", "e.toml").returncode == 0
        assert [path.read_text() for path in tmp_path.glob("e-results/points/*/stdout")] == [value]

    # The results folder has the compartment's sources too.
    shutil.rmtree(tmp_path / "in")
    assert cli("rerun", "e-results").returncode == 0


@full
@BOTH
def test_reproduce_salus(cli, tmp_path, machine):
    done = cli("reproduce", "Salus", "--machine", machine, "--seeds", 1, "-o", "out")
    claims = pd.read_csv(tmp_path / "out/claims.csv")
    served = pinfold.load(tmp_path / "out/table3").query("region == 'requests'")

    assert done.returncode == 0, done.stderr
    assert len(re.findall("holds|DOES NOT HOLD", done.stdout)) == len(claims) == 8
    assert list(claims.cause.isna()) == list(claims.holds)
    assert list(served.view_switches > 0) == list(served.isolation == "compartments")
    assert len([*tmp_path.glob("out/*.pdf"), *tmp_path.glob("out/*.png")]) == 8


@pytest.mark.full
# With the last seed, a fault that waited for mmap_lock once stalled every new compartment.
@pytest.mark.parametrize(("isolation", "seed"), [("none", 1), ("none", 2), ("compartments", 4)])
def test_128_threads_have_room_and_keep_the_cores_busy(run, isolation, seed):
    load = f"--workers 128 --clients 128 --requests 256 --model threads --isolation {isolation}"
    region = run(f"tls {load}", seed=seed, timeout=900).regions["requests"]
    assert region.busy_cycles > 0.95 * 4 * region.cycles
