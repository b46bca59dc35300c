# SPDX-License-Identifier: MIT
"""The S-compiler: what it refuses, what it makes of the rest, and its command line."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from covering import covering, quick_if
from elftools.elf.elffile import ELFFile

from pinfold.build import llvm, scompiler
from pinfold.build.compiler import cc
from pinfold.spec.architecture import ARM, X86

PROGRAMS = Path(__file__).parents[1] / "fixtures/scompiler"
CHECKS = sorted((PROGRAMS / "checks").glob("*.c"))
MACHINES = {"cortex-a7": ARM, "cascadelake": X86}
LEVELS = ("-O2", "-O0")
BUILDS = covering(MACHINES, LEVELS)
MESSAGE = re.compile(r"(?m)^(?:.*/)?(\w+\.c):(\d+)(?::\d+)?: (error|warning|note): (.*)")
WANTED = re.compile(r"// (?:(\w+\.c):(\d+): )?(error|warning|note): (.*)")


@pytest.fixture
def shred_cc(tmp_path):
    def invoke(machine, *arguments, passes=True):
        command = [*scompiler.shred_cc(MACHINES[machine]), *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        assert (done.returncode == 0) == passes, done.stderr
        assert "PLEASE submit a bug report" not in done.stderr
        return done.stderr

    return invoke


@pytest.fixture
def build(shred_cc, tmp_path):
    def make(machine, level, name, *flags, output="program"):
        shred_cc(machine, level, "-D_GNU_SOURCE", "-w", PROGRAMS / name, *flags, "-o", output)
        return tmp_path / output

    return make


def wanted_by(path):
    found = (
        (match[1] or path.name, int(match[2] or number), match[3], match[4])
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if (match := WANTED.search(line))
    )
    return sorted(found)


@pytest.mark.parametrize("level", [quick_if(each == "-O2", each) for each in LEVELS])
@pytest.mark.parametrize("machine", [quick_if(each == "cortex-a7", each) for each in MACHINES])
@pytest.mark.parametrize("check", CHECKS, ids=lambda path: path.stem)
def test_a_check_refuses_its_program_and_accepts_the_twin(shred_cc, check, machine, level):
    wanted = wanted_by(check)
    files = [level, "-Wno-unused-result", check, PROGRAMS / "elsewhere.c"]
    refused = any(kind == "error" for _, _, kind, _ in wanted)
    said = shred_cc(machine, "-DBAD=1", *files, passes=not refused)

    given = [(file, int(line), kind, text) for file, line, kind, text in MESSAGE.findall(said)]
    for *place, text in wanted:
        assert any(list(each[:3]) == place and text in each[3] for each in given), said
    faults = [[each[:3] for each in some if each[2] != "note"] for some in (sorted(given), wanted)]
    assert faults[0] == faults[1] != [], said
    assert shred_cc(machine, "-DBAD=0", *files) == ""


@pytest.mark.parametrize(("machine", "level"), BUILDS)
def test_transformed_programs_run(build, run, machine, level):
    program = build(machine, level, "transformations.c", "-pthread")
    assert run(program, machine=machine).stdout == "done\n"
    assert run(f"{program} unprotected", machine=machine, policy="none").stdout == "done\n"


@pytest.mark.parametrize(("machine", "level"), BUILDS)
def test_locals_keep_their_storage_and_their_values(build, run, machine, level):
    program = build(machine, level, "storage.c")
    assert run(program, machine=machine, cores=1).stdout == "done\n"
    assert run(f"{program} unprotected", machine=machine, cores=1, policy="none").stdout == "done\n"


@pytest.mark.parametrize(("machine", "level"), BUILDS)
def test_each_kind_of_copy_is_stopped_at_its_line(build, run, machine, level):
    assert run(build(machine, level, "leaks.c"), machine=machine, cores=1).stdout == "done\n"


@pytest.mark.parametrize(("machine", "level"), BUILDS)
def test_pool_data_from_another_thread_does_not_leave_through_a_local(build, run, machine, level):
    program = build(machine, level, "shared_locals.c", "-pthread")
    assert run(program, machine=machine, cores=2).stdout == "done\n"


@pytest.mark.parametrize("machine", [quick_if(each == "cortex-a7", each) for each in MACHINES])
def test_a_baseline_has_no_checks_and_runs_only_without_protection(build, run, cli, machine):
    program = build(machine, "-O2", "transformations.c", "-pthread", "-fshred-baseline")
    refused = cli("run", program, "--machine", machine, "--cores", 1, "--json").record

    assert b"follows no call" not in program.read_bytes()
    assert run(f"{program} unprotected", machine=machine, policy="none").stdout == "done\n"
    assert refused["verdict"] == "fail"
    assert "cannot enter the shred: Permission denied" in refused["stderr"]


@pytest.mark.parametrize(("machine", "level"), BUILDS)
def test_attacks_are_stopped(build, run, tmp_path, machine, level):
    plain = tmp_path / "plain.o"
    subprocess.run(cc(MACHINES[machine], "-c", PROGRAMS / "plain.c", "-o", plain), check=True)
    program = build(machine, level, "attacks.c", plain, "-static")
    command, kernel = (f"{program} seccomp", "debug") if level == "-O2" else (program, None)
    assert run(command, machine=machine, kernel_config=kernel).stdout == "done\n"


@pytest.mark.parametrize(("machine", "level"), BUILDS)
def test_a_plugin_shares_a_pool_only_if_both_sides_say_so(build, run, machine, level):
    files = []
    for name, borrows in {"friend.so": 1, "stranger.so": 1, "modest.so": 0}.items():
        flags = ["-shared", "-fPIC", f"-DBORROWS={borrows}"]
        files.append((name, str(build(machine, level, "borrower.c", *flags, output=name))))
    program = build(machine, level, "lender.c")
    assert run(program, machine=machine, files=tuple(files)).stdout == "done\n"


@pytest.mark.full
@pytest.mark.parametrize(
    ("machine", "widths"),
    [
        ("cortex-a7", "-U_FILE_OFFSET_BITS -U_TIME_BITS"),
        ("cortex-a7", "-D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64"),
        ("cascadelake", ""),
    ],
)
def test_the_libc_agrees_with_glibc(build, run, machine, widths):
    program = build(machine, "-O2", "libc.c", "-fno-builtin", "-static", *widths.split())
    assert re.search(r"\d{5} results agree", run(program, machine=machine, timeout=900).stdout)


@pytest.mark.parametrize("machine", MACHINES)
def test_the_libc_stops_what_it_cannot_do_safely(build, run, machine):
    run(build(machine, "-O2", "libc_stops.c", "-static"), machine=machine)


@pytest.mark.parametrize(
    "flags",
    ["-Os -g -mthumb", "-O3 -D_FORTIFY_SOURCE=2 -fstack-protector-all -Wl,--gc-sections -no-pie"],
)
def test_usual_flags_change_nothing(build, run, flags):
    program = build("cortex-a7", "-pthread", "transformations.c", *flags.split())
    assert run(program).stdout == "done\n"


@pytest.mark.parametrize(
    ("machine", "kept", "spill"),
    [
        ("cortex-a7", r"vldr\s+d\d+, \[r11\]", r"vstr\s+d\d+, \[(r11|sp)"),
        ("cascadelake", r"\(%rbp\), %xmm", r"%xmm\d+, -?\w*\(%r[bs]p\)"),
    ],
)
def test_the_copy_of_a_frame_record_stays_out_of_the_stack(build, machine, kept, spill):
    program = build(machine, "-O2", "quiet_path.c")
    command = [llvm.tool("llvm-objdump"), "--mattr=+neon", "--disassemble-symbols=push.inside"]
    code = subprocess.check_output([*command, program], text=True, stderr=subprocess.DEVNULL)

    assert re.search(kept, code)
    assert not re.search(spill, code)


def test_a_helper_of_the_code_generator_is_refused(shred_cc, program, tmp_path):
    body = "shred_enter(1); int n = (%s)argc / 3; shred_exit(); return n;"
    shred_cc("cascadelake", program(body % "double"), "-o", "fine")
    said = shred_cc("cascadelake", program(body % "__float128"), "-orefused", passes=False)
    assert re.search(r"\.c:\d+:\d+: error: this operation needs a routine of libgcc", said)
    said = shred_cc("cascadelake", program(body % "_Float16"), "-orefused", passes=False)
    assert "a shred needs __truncsfhf2()" in said
    assert not (tmp_path / "refused").exists()


def test_warnings_follow_the_usual_options(shred_cc):
    files = ["-DBAD=1", PROGRAMS / "checks/exposed_before.c"]
    assert "[-Werror]" in shred_cc("cortex-a7", "-Werror", *files, passes=False)
    assert shred_cc("cortex-a7", "-w", *files) == ""


def test_objects_and_archives_are_checked_together(shred_cc, tmp_path):
    shred_cc("cortex-a7", "-Wall", "-Werror", "-c", PROGRAMS / "elsewhere.c")
    subprocess.run([llvm.tool("llvm-ar"), "rc", "libe.a", "elsewhere.o"], cwd=tmp_path, check=True)
    shred_cc("cortex-a7", "-DBAD=1", "-c", PROGRAMS / "checks/leak_across_files.c", "-o", "main.o")
    assert "elsewhere.c:7:" in shred_cc("cortex-a7", "main.o", "-L.", "-le", passes=False)


@pytest.mark.parametrize(
    ("options", "architecture"),
    [([], ARM), (["--machine", "zen3"], X86), (["--target=x86_64-linux-gnu"], X86)],
)
def test_the_command_chooses_its_guest(cli, program, tmp_path, options, architecture):
    done = cli("cc", *options, "-O2", program("return shred_enter(1) ?: shred_exit();"), "-o", "x")
    assert done.returncode == 0, done.stderr
    with (tmp_path / "x").open("rb") as file:
        elf = ELFFile(file)
        assert elf["e_machine"] == architecture.elf_machine
        assert len(list(elf.get_section_by_name(".shred").iter_notes())) == 1


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("--target=riscv64-linux-gnu", "no guest has the target"),
        ("--machine", "needs a value"),
        ("--machine=cortex-a8", "cortex-a7"),
    ],
)
def test_an_unknown_guest_is_refused(cli, arguments, reason):
    done = cli("cc", arguments)
    assert (done.returncode, reason in done.stderr) == (2, True)


def test_it_is_installed_as_shred_cc():
    assert llvm.version() in subprocess.check_output(
        [Path(sys.executable).with_name("shred-cc"), "--version"], text=True
    )


@pytest.mark.parametrize("machine", MACHINES)
def test_a_program_with_views_keeps_its_variables_from_them(build, run, machine):
    assert run(build(machine, "-O2", "views.c", "-pthread"), machine=machine).stdout == "done\n"
