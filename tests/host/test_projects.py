# SPDX-License-Identifier: MIT
"""Makefile projects, as far as the executable. tests/guest/test_programs.py runs some."""

import os
import shutil
import subprocess

import pytest

from pinfold.boot.building import build_programs
from pinfold.boot.user_sources import users_sources
from pinfold.build import cache, folders
from pinfold.build.elf import Elf
from pinfold.spec.point import Point
from pinfold.support.errors import InputError, SetupError
from pinfold.support.sources import source

MAIN = """#include <pinfold/region.h>
#include <shred.h>
int part(void);
int main(void) { return shred_enter(1) + part(); }
"""
PART = "int part(void) { return 0; }\n"
IMPLICIT = "app: app.o part.o\n"


@pytest.fixture
def project(tmp_path):
    def write(makefile, files=()):
        folder = tmp_path / "my project"
        for name, text in {
            "Makefile": makefile,
            "app.c": MAIN,
            "part.c": PART,
            **dict(files),
        }.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        return folder

    return write


def built(path, **options):
    return build_programs([Point.parse({"workload": str(path), **options})])[0]


def program(path, **options):
    return built(path, **options)["program"].read_bytes()


@pytest.mark.parametrize(
    "makefile",
    [
        IMPLICIT,
        "CC = gcc\nCFLAGS = -std=c99 -pedantic -Werror -march=native\nLDLIBS = -lshred -lsmv\n"
        + IMPLICIT,
        'CC := /usr/bin/gcc-9 -DX\napp: part.o\n\t$(CC) app.c $^\n\ttest "$(CC)" = "cc -DX"\n',
        "a:\r\n\tclang -c part.c && ar rc libp.a part.o && gcc app.c -L. -lp && strip a.out\n",
        "all:\n\t$(HOSTCC) -xc tool -o tool.bin\n\t./tool.bin > made.c\n\t$(CC) app.c made.c\n",
        "all:\n\t$(MAKE) -C tests\n",
    ],
    ids=["implicit", "own flags", "own compiler", "literal tools", "host tool", "recursive"],
)
def test_ordinary_makefiles_give_a_static_guest_program(project, makefile):
    others = {
        "tool": f'int puts(const char *); int main() {{ puts("{PART.strip()}"); }}',
        "tests/Makefile": "CC = cc\nt: ../app.c ../part.c\n\t$(CC) $^ -o $@\n",
    }
    made = program(project(makefile, others))
    assert (Elf.parse(made).machine, Elf.parse(made).needed) == ("EM_ARM", [])
    assert b"smv_main_init" not in made


def test_views_are_linked_when_they_are_used_or_asked_for(project):
    plain = project(IMPLICIT)
    assert b"smv_main_init" in program(plain, thread_views="on")
    part = "#include <smv_lib.h>\nint part(void) { return smv_main_init(0); }"
    assert b"__wrap_pthread_create" in program(project(IMPLICIT, {"part.c": part}))


def test_a_build_on_the_host_is_neither_reused_nor_touched(project, monkeypatch):
    folder = project("CFLAGS += -MMD\napp: app.o part.o\n-include *.d\n", {"app.c": "int main(){}"})
    clean = program(folder)
    subprocess.run(["make", "-s"], cwd=folder, check=True)
    (folder / "app.d").write_text("app.o: app.c /gone/x.h\n")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    monkeypatch.setenv("CPPFLAGS", "-include /gone/x.h")
    (folder / "figure.svg").write_text("<svg/>")

    assert program(folder / "Makefile") == clean
    assert {path: path.read_bytes() for path in folder.glob("[!f]*")} == before


def test_the_same_bytes_from_a_copy_of_the_sources_and_another_cache(
    project, tmp_path, monkeypatch
):
    folder = project(
        "-include .flags\nobj/app: app.c part.c\n\t$(CC) -g $(F) -DD='\"$(CURDIR)\"' $^ -o $@\n",
        {
            "part.c": "const char *d = D __FILE__ __TIME__; int part(void) { return N + *d; }",
            ".flags": "F = -DN=1",
            ".env": "secret",
            "obj/old.o": "",
            "results/sweep.json": '{"format": 2, "axes": [], "experiment": null}',
            "starting/.sweep.lock": "",
            "venv/pyvenv.cfg": "",
        },
    )
    kept = users_sources([Point.parse({"workload": str(folder)})])
    assert [path.name for path in kept] == [".flags", "Makefile", "app.c", "obj", "part.c"]
    first = program(folder)

    (tmp_path / "copy/obj").mkdir(parents=True)
    for path in filter(os.path.isfile, kept):
        shutil.copy(path, tmp_path / "copy")
    monkeypatch.setenv("PINFOLD_CACHE", str(tmp_path / "other 'cache'"))
    assert program(tmp_path / "copy") == first
    assert bytes(source("guest-userland")) not in first


def test_a_target_picks_an_executable_or_is_made(project):
    rule = "{0}: app.c part.c\n\tmkdir -p bin; $(CC) -O{1} $^ -o $@\n"
    folder = project("all: bin/a b\n" + "".join(map(rule.format, ("bin/a", "b", "c"), "012")))
    with pytest.raises(InputError, match=r"several executables: b, bin/a. Pick one with --target"):
        program(folder)
    with pytest.raises(InputError, match=r"unknown target 'z'.*b, bin/a"):
        program(folder, target="z")
    a, same, b, c = (program(folder, target=name) for name in ("a", "./bin/a", "b", "c"))
    assert a == same
    assert len({a, b, c}) == 3


def test_a_default_goal_that_runs_the_program(project):
    folder = project("all: app\n\t./app\n" + IMPLICIT)
    with pytest.raises(InputError, match=r"cannot run a guest's program.*--target"):
        program(folder)
    made = program(folder, target="app")
    assert Elf.parse(made).machine == "EM_ARM"
    with cache.without_building():
        assert program(folder, target="app") == made


@pytest.mark.parametrize(
    ("makefile", "message"),
    [
        ("all: part.o\n", "no executable for the arm guest"),
        ("app: app.o\n", r"(?s)the linker failed:.*undefined reference to `part'"),
        ("LDLIBS = -lnone\n" + IMPLICIT, r"(?s)the linker failed:.*-lnone.*toolchain lacks"),
        ("app: ../common.c\n", "No rule to make target '../common.c'"),
        ("app:\n    cc app.c\n", "Makefile:2: .*missing separator"),
    ],
)
def test_a_failure_shows_its_cause(project, makefile, message):
    with pytest.raises(InputError, match=message):
        program(project(makefile))


def test_a_default_goal_that_fails_is_the_cause_of_a_missing_target(project):
    with pytest.raises(InputError, match=r"(?s)the linker failed:.*`part'"):
        program(project("all:\n\t$(CC) app.c -o tool\n"), target="tool")


def test_a_c_file_that_does_not_link(project):
    with pytest.raises(InputError, match=r"(?s)app.c: the linker failed:.*`part'.*a Makefile"):
        program(project("") / "app.c")


def test_a_missing_cxx_is_named(project, monkeypatch):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name: None if "++" in name else which(name))
    with pytest.raises(SetupError, match=r"apt-get install g\+\+-arm-linux-gnueabihf"):
        program(project("x:\n", {"x.cpp": "int main() {}"}))


def test_limits(project, monkeypatch):
    folder = project(IMPLICIT)
    with (folder / "big").open("wb") as file:
        file.truncate(257 << 20)
    with pytest.raises(InputError, match="limit of 256 MiB"):
        program(folder)
    monkeypatch.setattr(folders, "MAX_ENTRIES", 2)
    with pytest.raises(InputError, match="limit of 2 files"):
        program(folder)


def test_what_is_no_project(tmp_path):
    with pytest.raises(InputError, match="folder with no Makefile"):
        program(tmp_path)
    with pytest.raises(InputError, match="empty is not a project"):
        program("empty", target="x")
