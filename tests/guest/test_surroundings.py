# SPDX-License-Identifier: MIT
"""A program's environment, input and output, its region between two functions, and its client."""

import random
import re
import subprocess
import zlib

import pytest

from pinfold.spec.architecture import ARM

MACHINES = [
    "cortex-a7",
    *(pytest.param(each, marks=pytest.mark.full) for each in ("cascadelake", "cortex-a53-poe")),
]


def test_a_preloaded_library_is_loaded(cli, program, tmp_path):
    (tmp_path / "pid.c").write_text("int getpid(void) { return 4242; }\n")
    subprocess.run([ARM.cc, "-shared", "-o", "pid.so", "pid.c"], cwd=tmp_path, check=True)
    main = program('printf("%d %s\\n", getpid(), getenv("WORDS"));')
    preload = ["--env", "LD_PRELOAD=/pid.so", "--env", "WORDS=a=b c"]

    assert cli("run", main, "--json", "--file", "pid.so", *preload).record["stdout"] == (
        "4242 a=b c\n"
    )
    assert "needs /pid.so" in cli("run", main, *preload).stderr


def test_kept_files_stay_in_their_folder_and_within_the_limit(cli, program, tmp_path):
    main = program(r"""
        system("mkdir -p out/deep && echo kept > out/deep/a && echo odd > 'out/..\n x' && "
               "ln -s ../../.. out/up && mkfifo out/pipe && truncate -s 17M out/large");
        return 3;""")
    keep = ["--keep", "../../out", "--keep", "absent"]
    record = cli("run", main, *keep, "--logs", "logs", "--json").record

    files = {
        str(path.relative_to(tmp_path / "logs/kept")): path.read_text()
        for path in (tmp_path / "logs/kept").rglob("*")
        if not path.is_dir() or path.is_symlink()
    }
    assert (record["verdict"], files) == ("fail", {"out/deep/a": "kept\n", "out/..\n x": "odd\n"})
    assert sorted(each.split()[0] for each in record["warnings"]) == [
        "/absent",
        "/out/large",
        "/out/pipe",
        "/out/up",
    ]


def test_a_kept_file_that_was_edited_is_not_replaced(cli, program, tmp_path):
    command = ["run", program('fclose(fopen("a", "w"));'), "--keep", "a", "--logs", "logs"]
    assert [cli(*command).returncode for _ in range(2)] == [0, 0]
    (tmp_path / "logs/kept/a").write_text("my notes")
    assert "is not as a run left it" in cli(*command).stderr
    assert (tmp_path / "logs/kept/a").read_text() == "my notes"


@pytest.mark.full
def test_kept_files_are_cached_with_their_point(cli, program, runs, tmp_path):
    program('FILE *f = fopen("out", "w"); fprintf(f, "%s %c", getenv("N"), getchar());')
    for n in (1, 2):
        (tmp_path / f"{n}.txt").write_text("xyz"[n])
    (tmp_path / "e.toml").write_text(
        'workload = "program.c"\ncores = 1\nkeep = ["out"]\nstdin = "{n}.txt"\n'
        '[env]\nN = "{n}"\n[axes]\nn = [1, 2]\n'
    )
    for folder in ("first", "second"):
        assert cli("sweep", "e.toml", "-o", folder).returncode == 0
        kept = sorted((tmp_path / folder).glob("points/*/kept/out"))
        assert [each.read_text() for each in kept] == ["1 y", "2 z"]
    assert runs(tmp_path / "first") == runs(tmp_path / "second")

    kept[0].write_text("my notes")
    done = cli("sweep", "e.toml", "-o", "second", "--fresh")
    assert ("is not as a run left it" in done.stderr, kept[0].read_text()) == (True, "my notes")
    (tmp_path / "1.txt").unlink()
    assert cli("rerun", "first").returncode == 0


ADLER = """
    static unsigned char buffer[65536];
    unsigned a = 1, b = 0;
    for (long got; (got = read(0, buffer, sizeof buffer)) > 0;)
      for (long i = 0; i < got; i += 4096) a = (a + buffer[i]) % 65521, b = (b + a) % 65521;
    printf("%u\\n", b << 16 | a);"""


@pytest.mark.full
@pytest.mark.parametrize(
    ("machine", "mib"),
    [
        ("cortex-a7", 96),
        *(
            pytest.param(each, 1024, marks=pytest.mark.full)
            for each in ("cortex-a7", "cascadelake")
        ),
    ],
)
def test_an_input_larger_than_the_memory_is_read_whole(cli, program, tmp_path, machine, mib):
    block, expected = random.Random(1).randbytes(1 << 20), zlib.adler32(b"")
    with (tmp_path / "large").open("wb") as file:
        for number in range(mib):
            file.write(data := block[number:] + block[:number])
            expected = zlib.adler32(data[::4096], expected)
    options = ["--machine", machine, "--memory", "64M", "--cores", 1, "--stdin", "large", "--json"]
    first, second = (cli("run", program(ADLER), *options).record for _ in range(2))

    assert first["stdout"] == f"{expected}\n"
    assert first["regions"] == second["regions"]


COUNTING = """
    #include <pinfold/region.h>
    static volatile int sink;
    __attribute__((noipa)) void work(int turns) { while (turns--) sink++; }
    __attribute__((noipa)) void from(void) { sink = 1; }
    __attribute__((noipa)) void to(void) { sink = 2; }
    int main(void) {
      to();
      for (int i = 0; i < 3; i++) {
        work(50000);
        pinfold_region_begin("marked");
        from(), from(), work(10000), to();
        pinfold_region_end("marked");
      }
    }"""


@pytest.mark.parametrize("machine", MACHINES)
def test_a_region_between_functions_is_the_marked_one(run, tmp_path, machine):
    (tmp_path / "count.c").write_text(COUNTING)
    options = {"machine": machine, "cores": 1}
    regions = run(tmp_path / "count.c", between="from,to", **options).regions
    between, marked = (regions[name].instructions for name in ("between", "marked"))

    assert marked - 100 < between < marked
    plain = run(tmp_path / "count.c", **options).regions["marked"]
    assert plain.instructions == marked


def test_a_wrong_name_of_a_function_is_refused_before_the_boot(invoke, tmp_path):
    (tmp_path / "count.c").write_text(COUNTING)
    status, said = invoke("run", "count.c", "--between", "frum,to")
    assert (status, "Did you mean from" in said) == (2, True)
    assert "are one function" in invoke("run", "count.c", "--between", "to,to")[1]


SERVER = """
    #define _GNU_SOURCE
    #include <netinet/in.h>
    #include <sched.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <unistd.h>
    int main(int argc, char **argv) {
      struct sockaddr_in at = {AF_INET, htons(7), {htonl(INADDR_LOOPBACK)}};
      int own = socket(AF_INET, SOCK_STREAM, 0);
      cpu_set_t cores;
      sched_getaffinity(0, sizeof cores, &cores);
      dprintf(1, "%s %lx\\n", argv[1], cores.__bits[0]);
      if (!strcmp(argv[1], "client"))
        return connect(own, (void *)&at, sizeof at) || read(own, &at, 1) != 1 || argc > 2;
      if (!strcmp(argv[1], "early")) return 0;
      sleep(2);
      bind(own, (void *)&at, sizeof at), listen(own, 1);
      for (int peer; (peer = accept(own, 0, 0)) >= 0; write(peer, "", 1))
        if (argc > 2) dup(peer), fork() ? abort() : pause();
    }"""


@pytest.mark.parametrize("machine", MACHINES)
def test_only_the_load_is_measured_and_each_side_has_its_cores(cli, tmp_path, machine):
    (tmp_path / "net.c").write_text(SERVER)
    options = ["--machine", machine, "--client", "net.c client", "--client-cores", 1, "--json"]
    record = cli("run", "net.c", *options, "--", "server").record
    load, whole = (record["regions"][name]["cycles"] for name in ("load", "program"))

    assert (record["verdict"], record["stdout"]) == ("pass", "server 7\nclient 8\n")
    assert load < whole / 100


@pytest.mark.parametrize(
    ("server", "client", "reason"),
    [
        ("server", "client wrong", "the client: exit status 1"),
        ("server wrong", "client", "the server: killed by signal 6"),
        ("early", "client", "without listening"),
    ],
)
def test_a_failure_names_its_side(cli, tmp_path, server, client, reason):
    (tmp_path / "net.c").write_text(SERVER)
    done = cli("run", "net.c", "--client", f"net.c {client}", "--json", "--", *server.split())
    assert done.returncode == 1
    assert re.search(reason, done.record["reason"])
