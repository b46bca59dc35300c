# SPDX-License-Identifier: MIT
"""--module, with what users bring."""

import re

import pytest

SOURCE = """#include <linux/module.h>
static int __init start(void) {{ {body} }}
module_init(start);
MODULE_LICENSE("GPL");
"""


@pytest.fixture
def load(cli, tmp_path, program):
    """Runs a program that exits with 0 if the module my-mod is loaded."""
    path = program('return access("/sys/module/my_mod", F_OK);')
    (tmp_path / "my module").mkdir()

    def run(body, given="my module"):
        (tmp_path / "my module/my-mod.c").write_text(SOURCE.format(body=body))
        return cli("run", path, "--cores", 1, "--module", given, "--json")

    return run


@pytest.mark.parametrize("given", ["my module", "my module/my-mod.c"])
def test_a_bare_source_file_is_enough(load, given):
    assert load("return 0;", given).record["verdict"] == "pass"


def test_a_makefile_is_used_and_the_folder_is_left_as_it_was(load, tmp_path):
    folder = tmp_path / "my module"
    (folder / "Makefile").write_text("obj-m += my-mod.o\nccflags-y += -DANSWER=0\nall:\n\tfalse\n")
    (folder / "my-mod.o").write_text("built by hand for another kernel")
    assert load("return ANSWER;").record["verdict"] == "pass"
    assert sorted(path.name for path in folder.iterdir()) == ["Makefile", "my-mod.c", "my-mod.o"]


@pytest.mark.full
def test_a_header_outside_the_folder_is_watched_and_kept(cli, tmp_path, program):
    (tmp_path / "m").mkdir()
    (tmp_path / "m/m.c").write_text('#include "../answer.h"\n' + SOURCE.format(body="return N;"))
    program("")
    (tmp_path / "e.toml").write_text('workload = "program.c"\ncores = 1\nmodule = "m"\n')
    for answer, status in (("-ENODEV", 1), ("0", 0)):
        (tmp_path / "answer.h").write_text(f"#define N {answer}\n")
        assert cli("sweep", "e.toml").returncode == status
    (tmp_path / "answer.h").unlink()
    assert cli("rerun", "e-results").returncode == 0


def test_a_compile_error_is_bad_input(load):
    done = load("return nothing;")
    assert done.returncode == 2
    assert re.search("my-mod.c:2:.* .nothing. undeclared", done.stderr)


@pytest.mark.parametrize(
    ("body", "verdict", "reason"),
    [("return -ENODEV;", "fail", "my-mod.ko: No such device"), ("BUG();", "panic", "BUG")],
)
def test_a_module_that_does_not_load(load, body, verdict, reason):
    done = load(body)
    assert (done.returncode, done.record["verdict"]) == (1, verdict)
    assert reason in done.record["reason"]
