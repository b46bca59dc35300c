# SPDX-License-Identifier: MIT
"""What a user brings reaches the guest: projects, input files, libraries and root images."""

import gzip
import re
import shlex
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from pinfold.backends.dispatch import run_guest
from pinfold.boot.building import build_guests
from pinfold.boot.initramfs import write_archive
from pinfold.boot.user_sources import users_sources
from pinfold.build.static_tools import busybox
from pinfold.guest.userland import Userland
from pinfold.spec.experiment import load_experiment
from pinfold.spec.point import Point

MANUAL = Path(__file__).parents[2] / "docs/guide/programs.md"
MACHINES = [
    "cortex-a7",
    *(pytest.param(each, marks=pytest.mark.full) for each in ("zen3", "cortex-a72-poe")),
]

# Prints its name, PATH, what f() returns, and each file that it is given.
SHOW = r"""#include <stdio.h>
#include <stdlib.h>
int f(void);
int main(int argc, char **argv) {
  printf("%s %s %d\n", argv[0], getenv("PATH") ? "PATH" : "-", f());
  while (*++argv) {
    FILE *file = fopen(*argv, "r");
    if (!file) return perror(*argv), 1;
    for (int c; (c = getc(file)) >= 0;) putchar(c);
  }
}
"""
SHARED = """show: show.c libf.so
\t$(CC) -o $@ $< -L. -lf
libf.so: f.c
\t$(CC) -shared -fPIC -o $@ $<
"""


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def guest(workload="empty", **options):
    return build_guests([Point.parse({"workload": workload, "cores": 1, **options})])[0]


def output(workload, **options):
    record = run_guest(guest(workload, **options))
    assert record.verdict == "pass", (record.reason, record.stderr)
    return record.stdout


def by_the_kernels_tool(kernel, lines):
    command = [kernel.folder / "gen_init_cpio", "-t", "0", "-"]
    listing = "".join(f"{line}\n" for line in lines).encode()
    return subprocess.run(command, input=listing, capture_output=True, check=True).stdout


def test_the_archive_is_what_the_kernels_own_tool_writes(tmp_path):
    write({"a": "12345", "b": ""})
    kernel = guest().kernel
    ours = write_archive({"program": Path("a"), "lib/x/y": Path("b")}, tmp_path, ["tmp"])
    folders = [f"dir /{name} 755 0 0" for name in ("lib", "lib/x", "tmp")]
    rest = ["slink /lib64 lib 777 0 0", "file /program a 755 0 0", "file /lib/x/y b 755 0 0"]
    assert ours.read_bytes() == by_the_kernels_tool(kernel, folders + rest)


@pytest.mark.parametrize("machine", MACHINES)
def test_a_project_with_a_library_reads_its_inputs(machine, monkeypatch):
    write({"p/Makefile": SHARED, "p/show.c": SHOW, "p/f.c": "int f(void) { return 7; }"})
    inputs = {"my é 'x'\n.txt": "1", "d/tests/.hidden": "2", "../up": "3", "not a module.ko": "4"}
    monkeypatch.chdir("p")
    write(inputs)
    files = ["d" if name.startswith("d/") else name for name in inputs]
    assert output(".", files=files, args=list(inputs), machine=machine) == "/program - 7\n1234"


def image_like_buildroots(machine):
    """With a merged /usr, its own init and console, a hard link, and its own C library."""
    plain = guest(machine=machine)
    architecture = plain.kernel.architecture
    write({"show.c": SHOW, "f.c": "int f(void) { return 8; }", "motd": "theirs"})
    for line in ("-shared -fPIC f.c -o libf.so", "show.c -L. -lf -o show", "show.c f.c -o plain"):
        subprocess.run([architecture.cc, *line.split()], check=True)
    libraries = Userland(architecture).shared_libraries(Path("plain"))
    lines = [
        *(f"dir /{name} 755 0 0" for name in ("usr", "usr/bin", "usr/lib", "dev", "etc", "tmp")),
        *(
            f"slink /{n} {to} 777 0 0"
            for n, to in (("lib", "usr/lib"), ("lib64", "lib"), ("bin", "/usr/bin"))
        ),
        *(
            "nod /dev/console 600 0 0 c 5 1",
            "file /init motd 755 0 0",
            "file /etc/motd motd 644 0 0",
        ),
        *("file /usr/bin/show show 755 0 0 /usr/bin/again", "slink /usr/bin/applet again 777 0 0"),
        "file /usr/lib/libf.so libf.so 755 0 0",
        *(f"file /usr/{name} {path} 755 0 0" for name, path in libraries.items()),
    ]
    Path("rootfs.cpio.gz").write_bytes(gzip.compress(by_the_kernels_tool(plain.kernel, lines), 1))
    return "rootfs.cpio.gz"


@pytest.mark.parametrize("machine", MACHINES)
def test_a_program_in_a_root_image(machine):
    write({"lib/mine": " mine"})
    options = {"rootfs": image_like_buildroots(machine), "machine": machine, "files": ["lib"]}
    args = ["/etc/motd", "/usr/lib/mine"]
    assert output("/bin/applet", args=args, **options) == "/bin/applet PATH 8\ntheirs mine"
    assert set(guest("show", **options).files) == {"program", "init", "shreds.ko", "/", "lib/"}


@pytest.mark.full
def test_a_root_image_on_gem5(gem5):
    options = {"rootfs": image_like_buildroots("cortex-a7"), "backend": "gem5"}
    assert output("/bin/applet", args=["/etc/motd"], **options) == "/bin/applet PATH 8\ntheirs"


@pytest.mark.full
@pytest.mark.parametrize("machine", ["cortex-a7", "zen3"])
def test_thread_views_in_a_project(machine):
    main = """#include <pthread.h>
    static void *work(void *unused) { return 0; }
    int main(void) { pthread_t t; return pthread_create(&t, 0, work, 0) || pthread_join(t, 0); }"""
    for makefile in ("app:\n", "LDFLAGS = -rdynamic\napp:\n"):
        write({"p/Makefile": makefile, "p/app.c": main})
        record = run_guest(guest("p", thread_views="on", machine=machine))
        assert (record.verdict, record.private) == ("pass", ["heaps", "stacks"])


@pytest.mark.full
@pytest.mark.parametrize("machine", MACHINES)
def test_a_cxx_project(machine):
    if not shutil.which(f"{guest(machine=machine).kernel.architecture.toolchain}g++"):
        pytest.skip("needs the guest's g++")
    main = """#include <iostream>
    #include <pinfold/region.h>
    #include <shred.h>
    #include <smv_lib.h>
    int main() {
      pinfold_region_begin("r"), pinfold_region_end("r");
      try { throw shred_enter(1) + shred_exit(); } catch (int n) { std::cout << n; }
    }"""
    write({"p/Makefile": "CXX = g++\napp:\n", "p/app.cpp": main})
    assert output("p", machine=machine) == "0"


def test_identity_follows_contents_and_options_but_not_places(tmp_path):
    write({"a/x.c": '#include "x.h"\nint main() { return N; }', "a/x.h": "#define N 0"})
    write(
        {"a/1": "one", "a/2": "two", "a/e.toml": 'workload = "x.c"\nfiles = "{n}"\naxes.n = [1, 2]'}
    )
    points = [point for _, point in load_experiment(Path("a/e.toml")).points]
    guests = build_guests(points)
    first = [each.identity() for each in guests]

    def moved(path):
        return tmp_path / "b" / path.name

    Path("b").mkdir()
    for path in users_sources(points):
        shutil.copy(path, moved(path))
    shutil.rmtree("a")
    write({"b/2": "edited"})
    restored = [Point.restore(each.provenance().point, moved) for each in guests]
    second = [each.identity() for each in build_guests(restored)]
    assert (second[0] == first[0], second[1] == first[1]) == (True, False)

    def changed(**options):
        return replace(guests[0], point=points[0].model_copy(update=options)).identity()

    assert changed(timeout=5) == first[0]
    others = [{"seed": 2}, {"args": ("x",)}, {"constants": (("cycles.memory", 1),)}, {"cores": 1}]
    assert len({first[0], *(changed(**options) for options in others)}) == 1 + len(others)


def test_a_refused_point_has_an_identity():
    points = [guest(backend="gem5", cores=cores) for cores in (15, 16)]
    assert points[0].identity() != points[1].identity()


def recipe(word):
    blocks = re.findall(r"```sh\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    (block,) = (each for each in blocks if word in each)
    return [shlex.split(line, comments=True)[1:] for line in block.splitlines()]


def test_the_manuals_project(cli):
    # The first of each kind.
    blocks = dict(re.findall(r"```(c|make|toml)\n(.*?)```", MANUAL.read_text(), re.DOTALL)[::-1])
    write(
        {
            "count/Makefile": blocks["make"],
            "count/count.c": blocks["c"],
            "count.toml": blocks["toml"],
        }
    )
    write({"data/small.txt": "a\n", "data/large.txt": "a\n" * 100})
    run, sweep = recipe("count.toml")
    assert "1 lines" in cli(*run).stdout
    assert "text=large\n2 points" in cli(*sweep, "--dry-run").stdout


@pytest.mark.full
@pytest.mark.parametrize("machine", MACHINES)
def test_the_manuals_shell_script(cli, machine):
    kernel = guest(machine=machine).kernel
    lines = ["dir /bin 755 0 0", f"file /bin/busybox {busybox(kernel.architecture)} 4755 0 0"]
    lines += [f"slink /bin/{name} busybox 777 0 0" for name in ("sh", "uname")]
    Path("rootfs.cpio").write_bytes(by_the_kernels_tool(kernel, lines))
    write({"job.sh": "#!/bin/sh\nuname -s | /bin/busybox tr L l\n"})
    printed = [
        cli(command[0], f"--machine={machine}", "--json", *command[1:]).record["stdout"]
        for command in recipe("rootfs.cpio")
    ]
    assert [text[:5] for text in printed] == ["Linux", "linux", "linux"]
