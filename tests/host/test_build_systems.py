# SPDX-License-Identifier: MIT
"""Projects that are configured first, and builds that compile only what has changed."""

import pytest

from pinfold.guest.project import Project
from pinfold.guest.userland import Userland
from pinfold.spec.architecture import ARM
from pinfold.support.cache_root import cache_root

REFUSING = {
    "CMakeLists.txt": 'project(p C)\nmessage(FATAL_ERROR "libfoo is too old")\n',
    "meson.build": "project('p', 'c')\nerror('libfoo is too old')\n",
    "configure": "#!/bin/sh\necho libfoo is too old >&2\nexit 1\n",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def build(folder, *arguments):
    return Project(folder, Userland(ARM), None, arguments).build().program.read_bytes()


@pytest.mark.parametrize("name", REFUSING)
def test_a_failed_configuration_is_refused_with_its_own_message(invoke, tmp_path, name):
    write(tmp_path / "p", {name: REFUSING[name]})
    status, said = invoke("run", "p")
    assert (status, "the configuration failed" in said) == (2, True)
    assert "libfoo is too old" in said
    assert [each.name for each in (tmp_path / "p").iterdir()] == [name]


def test_an_edit_of_what_the_configuration_read_counts(tmp_path):
    lists = (
        "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nfile(STRINGS word WORD)\n"
        'add_executable(p p.c)\ntarget_compile_definitions(p PRIVATE WORD="${WORD}${END}")\n'
    )
    main = "#include <stdio.h>\nint main(void) { puts(WORD); }\n"
    write(tmp_path, {"CMakeLists.txt": lists, "p.c": main, "word": "aardvark"})
    assert b"aardvark\0" in build(tmp_path)
    write(tmp_path, {"word": "zebu"})
    assert b"zebu\0" in build(tmp_path)
    write(tmp_path, {"p.c": main.replace("WORD", '"a " WORD')})
    assert b"a zebu\0" in build(tmp_path)
    assert b"a zebus\0" in build(tmp_path, "-DEND=s")


def test_only_the_files_that_changed_are_compiled_again(tmp_path):
    def objects():
        found = (cache_root() / "work").glob("objects-*/*")
        return {path for path in found if mark.encode() in path.read_bytes()}

    mark = f"{tmp_path} {tmp_path.stat().st_mtime_ns}"
    files = {
        "Makefile": "include ../flags.mk\np: p.o a.o b.o\n",
        "../flags.mk": "CFLAGS = -O1\n",
        "p.c": "#include <stdio.h>\nextern char a[], b[];\nint main(void) { puts(a), puts(b); }\n",
        "a.c": f'#include "a.h"\nchar a[] = "{mark}" A;\n',
        "a.h": '#define A "first"\n',
        "b.c": f'char b[] = "{mark}";\n',
    }
    write(tmp_path / "p", files)
    assert b"first\0" in build(tmp_path / "p")
    assert len(objects()) == 2
    write(tmp_path / "p", {"a.h": '#define A "second"\n'})
    assert b"second\0" in build(tmp_path / "p")
    assert len(objects()) == 3
    write(tmp_path, {"flags.mk": "CFLAGS = -O2\n"})
    build(tmp_path / "p")
    assert len(objects()) == 5


def test_a_cached_object_changes_no_warning_and_no_list_of_dependencies(tmp_path):
    files = {
        "Makefile": "p: p.c\n\tmkdir out; $(CC) -MMD -c quiet.c -o out/quiet.o\n"
        "\tgrep ^out/quiet.o: out/quiet.d\n\t$(CC) -c loud.c 2>&1 | grep hoarse\n"
        "\t$(CC) -o p p.c\n",
        "quiet.c": "int quiet;\n",
        "loud.c": "#warning hoarse\n",
    }
    for word in ("cold", "warm"):
        write(tmp_path, files | {"p.c": f'char w[] = "is {word}"; int main(void) {{}}\n'})
        assert f"is {word}".encode() in build(tmp_path)


def test_a_makefile_that_is_right_only_in_order_still_builds(tmp_path):
    makefile = "p: word.h p.o\n\t$(CC) -o p p.o\nword.h:\n\tsleep 1; echo '#define W \"new\"' >$@\n"
    main = '#include <stdio.h>\n#include "word.h"\nint main(void) { puts("a " W); }\n'
    write(tmp_path, {"Makefile": makefile, "p.c": main})
    assert b"a new\0" in build(tmp_path)


def test_a_makefile_that_asks_for_configure_gets_it(tmp_path):
    files = {
        "Makefile": "all:\n\t@echo Run ./configure first\n",
        "CMakeLists.txt": REFUSING["CMakeLists.txt"],
        "configure": "#!/bin/sh\necho 'p: p.o' >Makefile\n",
        "p.c": '#include <stdio.h>\nint main(void) { puts("configured"); }\n',
    }
    write(tmp_path, files)
    assert b"configured\0" in build(tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--package", "no-such-package-here"], "has no no-such-package-here"),
        (["--package", "sqlite3=1"], "not 1"),
        (["--package=-oAPT::x"], "is no name of a Debian package"),
        (["--env", "NAME"], "Write NAME=VALUE"),
        (["--env", "PINFOLD_SEED=2"], "pinfold's own"),
        (["--stdin", "absent"], "absent"),
        (["--keep", "a/../.."], "the whole guest"),
        (["--configure=-DX"], "is for a project"),
        (["--between", "main"], "two functions"),
        (["--client", "empty", "--cores", "1"], "at least 2 cores"),
    ],
)
def test_a_wrong_option_is_refused_before_the_boot(invoke, options, message):
    status, said = invoke("run", "empty", *options)
    assert status == 2
    assert message in " ".join(said.split())
