# SPDX-License-Identifier: MIT
"""The monitor with calls, threads and processes. The guest's tests are in test_variants.py."""

import os
import re
import select
import shutil
import signal
import subprocess

import pytest
from monitored import (
    DIVERGED,
    EACH_SETTING,
    HANDLINGS,
    NEEDS_32_BITS,
    NEEDS_PYTHON,
    NEEDS_X86,
    PROGRAMS,
    PYTHON,
    REFUSED,
    built,
    monitor,
    passes,
    run,
)

from pinfold.build.steps import step
from pinfold.spec.architecture import X86

pytestmark = NEEDS_X86


@pytest.mark.parametrize(
    ("variants", "monitoring"), [(2, "lockstep"), (3, "relaxed"), (4, "lockstep")]
)
@pytest.mark.parametrize("handling", HANDLINGS)
def test_ordinary_behaviour_is_replicated(handling, variants, monitoring):
    done = passes(built("behaviour"), handling=handling, variants=variants, monitoring=monitoring)
    assert done.stdout == "10 passed\n"


@EACH_SETTING
@pytest.mark.parametrize("runs", [2, pytest.param(100, marks=pytest.mark.full)])
def test_threads_synchronise_in_one_order(options, runs):
    assert step([built("threads")]).strip() == "9 passed"
    assert {passes(built("threads"), **options).stdout for _ in range(runs)} == {"9 passed\n"}


def test_a_thread_that_diverges_is_stopped():
    done = run(built("threads"), "leak_in_a_thread")
    assert (done.returncode, "write: argument 2's byte" in done.stderr) == (DIVERGED, True)


@EACH_SETTING
def test_everyday_commands_give_their_plain_output(tmp_path, monkeypatch, options):
    if missing := [each for each in ("xz", "git", "sqlite3", PYTHON) if not shutil.which(each)]:
        pytest.skip(f"this host has no {missing[0]}")
    monkeypatch.chdir(tmp_path)
    done = passes("/bin/sh", PROGRAMS / "everyday.sh", **options)
    assert done.stdout == (PROGRAMS / "everyday.txt").read_text()


@NEEDS_PYTHON
def test_python_imports_a_module_that_was_never_compiled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    (tmp_path / "fresh.py").write_text("print('imported')\n")
    assert passes(PYTHON, "-S", "-c", "import fresh").stdout == "imported\n"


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
