# SPDX-License-Identifier: MIT
"""The multi-variant monitor, on the host. tests/guest/test_variants.py has it in the guest."""

import os
import platform
import re
import select
import shutil
import signal
import subprocess
from functools import cache
from pathlib import Path

import pytest

from pinfold.build import llvm
from pinfold.build.monitor import MonitoredLink, folder, pass_arguments
from pinfold.build.steps import step
from pinfold.guest.userland import Userland
from pinfold.mechanisms.variants import ENVIRONMENT, add_lines, is_launcher
from pinfold.spec.accesses import parse_log
from pinfold.spec.architecture import X86

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 host")

PROGRAMS = Path(__file__).parents[1] / "fixtures/programs/mvee"
DIVERGED, REFUSED = 121, 122
EVERYDAY = ["xz", "git", "sqlite3", "/usr/bin/python3"]
NEEDS_KEYS = pytest.mark.skipif(
    "ospke" not in Path("/proc/cpuinfo").read_text(), reason="the host has no protection keys"
)
NEEDS_32_BITS = pytest.mark.skipif(
    not Path("/proc/sys/abi/vsyscall32").exists(), reason="the host has no 32-bit system calls"
)
HANDLINGS = ["fault", "wrapped", pytest.param("guarded", marks=NEEDS_KEYS)]


@cache
def built(name, lines=()):
    userland = Userland(X86, variants=MonitoredLink(lines))
    return userland.program_files(str(PROGRAMS / f"{name}.c"))["program"]


def monitor(**options):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    return [str(folder() / "mvee"), "--log=-", *flags]


def run(program, *arguments, stdin=None, **options):
    """Under the monitor, or else with the monitor's command for mvee_exec()."""
    command, env = monitor(**options), None
    if is_launcher(Path(program).read_bytes()):
        command, env = [], os.environ | {"PINFOLD_MONITOR": " ".join(command)}
    words = [*command, program, *map(str, arguments)]
    done = subprocess.run(
        words, env=env, input=stdin, capture_output=True, text=True, timeout=600, process_group=0
    )
    done.accesses = parse_log(done.stderr)
    return done


def passes(*arguments, **options):
    done = run(*arguments, **options)
    assert done.returncode == 0, (done.stdout, done.stderr)
    return done


def recompiled(name, *arguments):
    accesses = passes(built(name), *arguments).accesses
    add_lines(accesses, built(name))
    return built(name, accesses.lines)


@pytest.mark.parametrize(
    ("variants", "monitoring"), [(2, "lockstep"), (3, "relaxed"), (4, "lockstep")]
)
@pytest.mark.parametrize("handling", HANDLINGS)
def test_ordinary_behaviour_is_replicated(handling, variants, monitoring):
    done = passes(built("behaviour"), handling=handling, variants=variants, monitoring=monitoring)
    assert done.stdout == "10 passed\n"


SETTINGS = [{}, {"variants": 3, "handling": "wrapped", "monitoring": "relaxed"}]
EACH_SETTING = pytest.mark.parametrize("options", SETTINGS, ids=["lockstep", "relaxed"])


@EACH_SETTING
@pytest.mark.parametrize("runs", [2, pytest.param(100, marks=pytest.mark.full)])
def test_threads_synchronise_in_one_order(options, runs):
    assert step([built("threads")]).strip() == "9 passed"
    assert {passes(built("threads"), **options).stdout for _ in range(runs)} == {"9 passed\n"}


@EACH_SETTING
def test_a_buffer_may_be_anywhere_in_a_variants_own_memory(options):
    assert passes(built("own_places"), **options).stdout == "passed\n"


@EACH_SETTING
@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("anothers_buffer", "read: argument 2 is "),
        ("monitors_page", "read: argument 2 is "),
        ("no_memory", "read: the leader has memory for the output, but variant"),
    ],
)
def test_a_buffer_that_is_not_each_variants_own_is_a_divergence(options, case, message):
    done = run(built("own_places"), case, **options)
    assert (done.returncode, done.stdout) == (DIVERGED, "")
    assert message in done.stderr


@EACH_SETTING
def test_the_variants_heaps_may_differ(options):
    assert passes(built("heaps"), **options).stdout == "passed\n"
    assert passes("/usr/bin/env", "-i", built("heaps"), **options).stdout == "passed\n"


@EACH_SETTING
def test_python_may_free_its_objects_in_the_order_of_their_addresses(options):
    script = "print(sum(len({object() for _ in range(500_000)}) for _ in range(3)))"
    assert passes("/usr/bin/python3", "-c", script, **options).stdout == "1500000\n"


def test_the_baseline_gets_the_settings_that_the_monitor_adds():
    lines = passes("/usr/bin/env", "-i", "MALLOC_ARENA_MAX=", "/usr/bin/env").stdout.split()
    assert sorted(lines) == sorted(f"{name}={value}" for name, value in ENVIRONMENT.items())


def test_a_programs_own_settings_stand():
    own = ["MALLOC_ARENA_MAX=4", "LD_PRELOAD=libm.so.6"]
    lines = passes("/usr/bin/env", "-i", *own, "/usr/bin/env", handling="wrapped").stdout.split()
    assert [line for line in lines if line.startswith(("MALLOC_ARENA", "LD_"))] == [
        "MALLOC_ARENA_MAX=4",
        f"LD_PRELOAD={folder() / 'libmvee.so'}:libm.so.6",
    ]


@EACH_SETTING
@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("shared", "would write"),
        ("event", "argument 4's data"),
        ("fault", "takes SIGSEGV"),
        ("part_of_page", "mprotect returns 0 in the leader and -22"),
    ],
)
def test_other_pointers_may_not_differ(options, case, message):
    done = run(built("heaps"), case, **options)
    assert (done.returncode, done.stdout, message in done.stderr) == (DIVERGED, "", True)


def test_a_thread_that_diverges_is_stopped():
    done = run(built("threads"), "leak_in_a_thread")
    assert (done.returncode, "write: argument 2's byte" in done.stderr) == (DIVERGED, True)


@EACH_SETTING
def test_everyday_commands_give_their_plain_output(tmp_path, monkeypatch, options):
    if missing := [each for each in EVERYDAY if not shutil.which(each)]:
        pytest.skip(f"this host has no {missing[0]}")
    monkeypatch.chdir(tmp_path)
    done = passes("/bin/sh", PROGRAMS / "everyday.sh", **options)
    assert done.stdout == (PROGRAMS / "everyday.txt").read_text()


@pytest.mark.skipif(not shutil.which(EVERYDAY[-1]), reason="this host has no Python of Debian's")
def test_python_imports_a_module_that_was_never_compiled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    (tmp_path / "fresh.py").write_text("print('imported')\n")
    assert passes(EVERYDAY[-1], "-S", "-c", "import fresh").stdout == "imported\n"


def test_temporary_names_are_alike_in_all_variants_and_differ_between_runs(tmp_path):
    names = passes("/bin/sh", "-c", 'for i in $(seq 60); do mktemp -p "$0"; done', tmp_path).stdout
    assert len(set(names.split())) == len(list(tmp_path.iterdir())) == 60


@pytest.mark.parametrize("flags", [["-no-pie"], ["-static"]])
def test_a_program_that_cannot_be_moved_runs_and_is_named(tmp_path, flags):
    step([X86.cc, "-O2", "-pthread", *flags, "-o", tmp_path / "fixed", PROGRAMS / "threads.c"])
    done = passes(tmp_path / "fixed")
    assert (done.stdout, f"mvee: fixed {tmp_path}/fixed\n" in done.stderr) == ("9 passed\n", True)


@pytest.mark.parametrize("variants", [2, 4])
def test_harmless_calls_make_no_trip_to_the_monitor(variants):
    assert passes(built("relayed"), variants=variants, monitoring="relaxed").stdout == "4 passed\n"
    for case in ("transfers", "events"):
        strict, relaxed = (
            passes(built("relayed"), case, monitoring=each).accesses.totals["calls"]
            for each in ("lockstep", "relaxed")
        )
        assert relaxed < 100 < 800 < strict


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("leak", "write: argument 2's byte"),
        ("other_argument", "lseek: argument 2 is 0x"),
        ("other_name", "access: the bytes behind an argument differ"),
        ("gate_to_unlink", "the leader calls unlinkat"),
        ("gate_to_open", "the leader calls openat, but variant 1 has not proposed that"),
        ("gate_to_truncate", "openat"),
        ("gate_to_part_of_name", "openat"),
        ("gate_to_reuse_proposal", "has not proposed that"),
        ("gate_to_change_name", "the leader calls mprotect"),
    ],
)
def test_a_relaxed_monitor_stops_a_leak_and_any_sensitive_call(tmp_path, case, message):
    (victim := tmp_path / "victim").write_text("whole")
    done = run(built("relayed"), case, victim, monitoring="relaxed")
    assert (done.returncode, done.stdout, victim.read_text()) == (DIVERGED, "", "whole")
    assert message in done.stderr


def test_a_leader_that_finds_the_gate_can_make_a_harmless_call():
    done = run(built("relayed"), "gate_to_write", monitoring="relaxed")
    assert done.stdout.startswith("passed\n")


@pytest.mark.parametrize("handling", ["fault", "wrapped"])
def test_the_leader_need_not_run_ahead(handling):
    passes(built("behaviour"), "workers", handling=handling, read_ahead=0)


def test_input_is_read_once_and_output_written_once():
    done = passes("/bin/sh", "-c", "rev | tr a-z A-Z; echo $$ >/dev/null", stdin="cba\n")
    assert done.stdout == "ABC\n"


@pytest.mark.full
@pytest.mark.parametrize("handling", HANDLINGS)
def test_no_false_divergence_in_100_runs(handling):
    assert passes(built("again"), 100, handling=handling).stdout == "10 passed\n" * 100


@pytest.mark.parametrize(("case", "status"), [("exit_7", 7), ("crash", -signal.SIGSEGV)])
def test_it_ends_as_the_program_does(case, status):
    assert run(built("behaviour"), case).returncode == status


@pytest.mark.parametrize(
    ("case", "options", "status", "message"),
    [
        ("leak_pointer", {}, DIVERGED, r"write: argument 2's byte \d is 0x\w+ in the leader and"),
        ("in_child", {}, DIVERGED, "write: argument 2's byte"),
        ("leak_key", {}, DIVERGED, r"mov at program\+0x\w+ would write 0x\w+ in the leader"),
        ("copy_key", {"handling": "wrapped"}, DIVERGED, "the agents would write"),
        ("store_pointer", {"shadow": "off"}, DIVERGED, "pointers, which need the shadow"),
        ("other_call", {}, DIVERGED, "the leader calls getpid, but variant 1 calls getuid"),
        ("other_read", {}, DIVERGED, "shared memory at 0x1001.*shared memory at 0x1000"),
        ("stuck", {"handling": "wrapped"}, DIVERGED, "waits in its agent.*calls getpid"),
        ("never_arrive", {"patience": 1}, DIVERGED, "but variant 1 runs on"),
        ("strange_thread", {}, REFUSED, "a thread with the flags 0x10100"),
        ("strange_call", {}, REFUSED, "the system call sysfs"),
        ("strange_request", {}, REFUSED, "ioctl with the request 0x7777"),
        ("strange_instruction", {}, REFUSED, "the instruction fxsave"),
    ],
)
def test_it_stops_and_says_why(case, options, status, message):
    done = run(built("behaviour"), case, **options)
    assert (done.returncode, done.stdout) == (status, "")
    assert re.search(message, done.stderr), done.stderr


@pytest.mark.parametrize(
    "case",
    [
        *("interrupted_waits", "select_beyond_its_set", "truncated_message", "ignored_fields"),
        *("timer_with_a_pointer", "split_mapping", "write_only_memory", "signal_to_the_group"),
        *("children_killed_at_once", "children_killed_as_they_start"),
        *("run_a_descriptor", "raised_stack_limit", "timeout_among_ignored_signals"),
        "extended_attributes",
    ],
)
def test_a_corner_is_as_without_the_monitor(case):
    subprocess.run([built("edges"), case], check=True, timeout=60, process_group=0)
    passes(built("edges"), case, variants=3)
    passes(built("edges"), case, monitoring="relaxed")


@pytest.mark.parametrize(
    ("case", "status", "message"),
    [
        ("key_as_attribute", DIVERGED, "fsetxattr: argument 3's byte 0"),
        ("children_diverge_at_once", DIVERGED, "write: argument 2's byte"),
        ("wide_count", DIVERGED, "writev: argument 2's byte"),
        ("pointer_as_offset", DIVERGED, "lseek: argument 2 is"),
        ("stack_size", DIVERGED, "sigaltstack: argument 1's ss_size"),
        ("select_mask", DIVERGED, "pselect6: argument 6's byte 0"),
        ("long_address", DIVERGED, "sendmsg: argument 2's byte 3"),
        ("place_for_the_child", DIVERGED, "clone: argument 3 is"),
        ("key_in_write_only_memory", DIVERGED, "write: argument 2's byte 0"),
        pytest.param("call_of_32_bits", REFUSED, "32-bit system call 20", marks=NEEDS_32_BITS),
        ("shared_mask", REFUSED, "rt_sigprocmask with a buffer in shared memory"),
        ("shared_vector", REFUSED, "writev with a buffer in shared memory"),
        ("shared_argument", REFUSED, "execve with a buffer in shared memory"),
    ],
)
def test_a_corner_is_stopped(case, status, message):
    done = run(built("edges"), case)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


@pytest.mark.parametrize(
    ("script", "output"),
    [
        ("cp a b; cp -a b c; cmp a c && grep -c e c", "2\n"),
        ("tar cf t a; rm a; tar xf t; gzip <a | gzip -d | sort -r", "three\none\n"),
        ("timeout 0.1 sleep 60; echo $?", "124\n"),
        ("cat /proc/self/maps 2>/dev/null || echo hidden", "hidden\n"),
    ],
)
def test_installed_programs(tmp_path, script, output):
    (tmp_path / "a").write_text("one\nthree\n")
    assert passes("/bin/sh", "-c", f'cd "$0"; {script}', tmp_path).stdout == output


def test_a_parent_makes_no_call_after_its_child_diverges():
    script = 'echo; read go; "$0" wide_count; echo too late'
    command = [*monitor(), "sh", "-c", script, built("edges")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        # The supervisor is what kills the parent, and may be slow to.
        process.send_signal(signal.SIGSTOP)
        process.stdin.close()
        select.select([process.stdout], [], [], 1)
        process.send_signal(signal.SIGCONT)
        assert process.stdout.read() == b""
    assert process.returncode == DIVERGED


def test_the_monitor_keeps_no_pipe_of_the_programs_open():
    ours, its = os.pipe()
    command = [*monitor(), "bash", "-c", f"exec {its}>&-; read"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[its]), open(ours) as pipe:
        os.close(its)
        assert select.select([pipe], [], [], 30)[0]


def test_a_signal_ends_what_the_program_left_running():
    command = [*monitor(), "sh", "-c", "(while kill -0 $$; do :; done; echo; exec sleep 60) &"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        assert process.communicate(timeout=30)[0] == b""
    assert process.returncode == -signal.SIGTERM


def test_with_the_shadow_a_pointer_can_be_stored():
    passes(built("behaviour"), "store_pointer")


@NEEDS_KEYS
def test_only_the_guard_stops_a_stray_store_to_the_buffer():
    passes(built("behaviour"), "touch_buffer", handling="wrapped")
    done = run(built("behaviour"), "touch_buffer", handling="guarded")
    assert done.returncode == DIVERGED
    assert "takes SIGSEGV" in done.stderr


@pytest.mark.parametrize(
    ("handling", "rounds"),
    [("fault", 8), ("wrapped", 16), pytest.param("fault", 200, marks=pytest.mark.full)],
)
def test_instructions_agree_with_the_processor(handling, rounds):
    done = passes(built("instructions"), rounds, 1, handling=handling)
    assert int(re.fullmatch(r"(\d+) of \1 forms agree\n", done.stdout)[1]) > 250
    assert (done.accesses.totals["patched"] > 150) == (handling == "wrapped")


@pytest.mark.parametrize("mode", ["fault", "wrapped", "compiled"])
def test_a_count_with_an_outside_process_loses_nothing(mode):
    program = recompiled("counter", 20) if mode == "compiled" else built("counter")
    passes(program, 100, handling="fault" if mode == "fault" else "wrapped")


@pytest.mark.parametrize("mode", ["patched", "compiled"])
def test_a_count_whose_result_is_unseen_takes_one_message(mode):
    program = recompiled("counts", "unseen") if mode == "compiled" else built("counts")
    totals = passes(program, "unseen", handling="wrapped", variants=3).accesses.totals
    # There are 5,000 additions, and any other update is a read and a write.
    assert 4900 < totals["by_agent"] < 5100


def test_a_count_whose_flags_are_used_gets_the_right_ones():
    step([built("counts"), "seen"])
    assert passes(built("counts"), "seen", handling="wrapped").accesses.totals["patched"] >= 7


@pytest.mark.parametrize("monitoring", ["lockstep", "relaxed"])
@pytest.mark.parametrize("mode", ["fault", "wrapped", "compiled"])
def test_the_papers_listings(mode, monitoring):
    program = recompiled("listings") if mode == "compiled" else built("listings")
    done = passes(
        program, handling="fault" if mode == "fault" else "wrapped", monitoring=monitoring
    )
    assert done.stdout == (PROGRAMS / "listings.txt").read_text()


def test_without_the_monitor_each_listing_gives_up_its_secret():
    said = step([built("listings")]).splitlines()
    assert [line.split()[-1] for line in said] == ["public", "secret"] * 5


def test_the_pass_leaves_nothing_to_trap():
    program = recompiled("redirected")
    totals = passes(program, handling="wrapped", patching="off").accesses.totals
    assert (totals["trapped"], totals["patched"]) == (0, 0)
    assert totals["by_agent"] > 20 * 15
    # It still runs without the agent, and alone.
    assert passes(program).accesses.totals["by_agent"] == 0
    step([program])


def test_the_pass_checks_only_the_lines_that_it_is_given(tmp_path):
    (tmp_path / "a.c").write_text(
        "void one(int *p) { *p = 1; }\nvoid two(int *p) { *p = 2; }\nint g; void own() { g = 3; }\n"
    )
    flags = ["-O2", "-g", "-S", "-emit-llvm", "-o-", *pass_arguments(["a.c:2", "a.c:3"])]
    functions = step([llvm.CLANG, *flags, tmp_path / "a.c"]).split("\ndefine ")[1:]
    assert ["call ptr @mvee_open" in body for body in functions] == [False, True, False]


def test_a_profile_patches_a_binary_at_load_time(tmp_path):
    program, profile = built("redirected"), tmp_path / "profile"
    accesses = passes(program, handling="wrapped", patching="off").accesses
    typed = f"# mine\n\n{accesses.text()}".replace(" mov ", " MOV ").replace(" ", " \t")
    profile.write_text(typed, encoding="utf-8-sig", newline="\r\n")
    totals = passes(
        program, handling="wrapped", patching="off", access_profile=profile
    ).accesses.totals
    assert totals["patched"] > 15
    assert totals["trapped"] < accesses.totals["trapped"] / 5

    done = run(built("behaviour"), "exit_7", handling="wrapped", access_profile=profile)
    assert done.returncode == REFUSED
    assert "the profile is of another build" in done.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is not a profile"),
        ("int main;\n", "is not a profile"),
        ("\ufeffmvee: profile 2\r\n", "has format 2"),
        ("mvee: profile 1\n\nmvee: site program+12 mov 3\n", "line 3 is not"),
    ],
)
def test_a_bad_profile(tmp_path, text, message):
    (tmp_path / "p").write_text(text)
    done = run("/bin/true", handling="Wrapped", access_profile=tmp_path / "p")
    assert done.returncode == 2
    assert message in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--variants=5", "true"], 2, "--variants must be from 2 to 4, not '5'"),
        (["--handling=fast", "true"], 2, "--handling cannot be 'fast'"),
        (["-variants", "2", "true"], 2, "there is no option -variants"),
        (["--handling=wrapped", "--access-profile=/", "true"], 2, "/: Is a directory"),
        ([], 2, "name a program"),
        (["/no/such/program"], 127, "cannot run /no/such/program"),
    ],
)
def test_bad_usage(arguments, status, message):
    done = subprocess.run([*monitor(), *arguments], capture_output=True, text=True, timeout=60)
    assert done.returncode == status
    assert message in done.stderr
