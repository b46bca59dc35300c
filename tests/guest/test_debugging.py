# SPDX-License-Identifier: MIT
"""--gdb and --shell, and the commands that lead to them."""

import os
import pty
import re
import select
import shutil
import signal
import subprocess
import sys
import termios
from pathlib import Path

import pytest

from pinfold.backends.qemu import gdb
from pinfold.build.static_tools import busybox
from pinfold.guest import cpio
from pinfold.spec.architecture import ARCHITECTURES, ARM
from pinfold.support.errors import SetupError

MANUAL = (Path(__file__).parents[2] / "docs/guide/kernel-work.md").read_text()
MACHINES = [
    "cortex-a7",
    *(pytest.param(each, marks=pytest.mark.full) for each in ("cascadelake", "cortex-a53-poe")),
]
# Every argument matters to it.
PICKY = 'for (int i = 1; i < argc; i++) printf("[%s]", argv[i]);\nreturn 3;'
AWKWARD = ["a b", "it's", "$HOME", "", "--gdb", "new\nline"]
OOPS = """#include <linux/module.h>
int *nowhere, answer = 42;
static noinline void stumble(void) { *nowhere = answer; }
static int __init start(void) { stumble(); return 0; }
module_init(start);
MODULE_LICENSE("GPL");
"""


@pytest.fixture
def shell(tmp_path):
    """Runs a line as a user would paste it."""

    def run(line, typed="", **variables):
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        done = subprocess.run(
            ["bash", "-c", line],
            cwd=tmp_path,
            env=os.environ | {"PATH": path} | variables,
            input=typed,
            capture_output=True,
            text=True,
            timeout=1800,
        )
        assert "Traceback" not in done.stderr
        return done

    return run


def counters(text):
    return re.findall(r"(?m)^(?:program|loop) .*", text)


@pytest.mark.parametrize("machine", MACHINES)
def test_the_run_under_gdb_is_the_same_run(shell, tmp_path, machine):
    # Longer than a socket's address.
    (scratch := tmp_path / ("long " * 30)).mkdir()
    command = f"pinfold run pools --cores 2 --machine {machine}"
    plain, debugged = shell(command), shell(f"{command} --gdb", "continue\n", TMPDIR=str(scratch))

    assert debugged.returncode == 0
    assert counters(debugged.stdout) == counters(plain.stdout) != []
    assert "error" not in debugged.stderr.lower()
    assert not any(scratch.iterdir())


@pytest.mark.parametrize("machine", MACHINES)
def test_gdb_knows_a_module_and_stops_at_its_oops(shell, tmp_path, machine):
    (tmp_path / "oops.c").write_text(OOPS)
    command = f"pinfold run empty --cores 2 --machine {machine} --module oops.c --gdb"
    done = shell(command, "break stumble\ncontinue\nprint (int)answer\ncontinue\nbacktrace\n")

    assert re.search(r"hit Breakpoint 1, .* in stumble(?s:.*)\$1 = 42\n", done.stdout)
    assert re.search(r"stumble\+0x(?s:.*)has panicked on this core(?s:.*) in panic ", done.stdout)
    # The backtrace crosses the exception.
    assert re.search(r"#\d+ .* in stumble ", done.stdout)
    assert (done.returncode, "verdict: panic" in done.stdout) == (1, True)


def test_a_failed_run_prints_the_command_that_debugs_it(cli, shell, program):
    path = program(PICKY, "my program.c")
    failed = cli("run", path.name, "--cores", 1, "--set", "cycles.memory=99", "--", *AWKWARD)
    (line,) = re.findall(r"(?m)^debug: (.*)", failed.stderr)
    done = shell(line, "break main\ncontinue\nbacktrace\ncontinue\n")

    # Init has other code at that address.
    assert re.search(r"#0 .* in main .*\n#1 .* in __libc_start", done.stdout)
    assert done.stdout.count("Breakpoint 1, ") == 1
    assert "stdout | [a b][it's][$HOME][][--gdb][new\nstdout | line]" in done.stdout
    assert (done.returncode, "--set cycles.memory=99" in line) == (1, True)


@pytest.mark.full
@pytest.mark.parametrize("machine", ["cortex-a7", "cascadelake"])
def test_steps_on_any_core_are_exact(shell, machine):
    typed = (
        "break shred_domain_open\nignore 1 20\ncontinue\n"
        + "continue\nstepi 9\n" * 8
        + "delete\ncontinue\n"
    )
    command = f"pinfold run pools --machine {machine} --gdb -- --threads 4 --shreds 100"
    first, second = (shell(command, typed).stdout for _ in range(2))

    assert len(set(re.findall(r"Thread (\d) hit", first))) > 1
    assert counters(first)
    assert first == second


@pytest.mark.full
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_gdb_finds_a_position_independent_program(shell, tmp_path, name):
    architecture = ARCHITECTURES[name]
    (tmp_path / "p.c").write_text("int main(int argc, char **argv) {\n  return argc - 3;\n}\n")
    run = f"pinfold run p --machine {architecture.reference_machine} --gdb -- a b"
    done = shell(f"{architecture.cc} -g -fpie -pie -o p p.c && {run}", "break main\ncontinue\n")
    assert re.search(r"main \(argc=3, .*\s+at .*p\.c:2\n", done.stdout)
    assert (done.returncode, "there is no verdict" in done.stderr) == (0, True)


@pytest.mark.parametrize("machine", MACHINES)
def test_a_piped_shell_can_start_the_program(shell, program, machine):
    program(PICKY)
    command = f"pinfold run program.c --cores 1 --machine {machine} --shell -- 'a b' \"it's\""
    done = shell(command, 'grep -o ^shreds /proc/modules\r\neval "$(cat /pinfold/command)"')

    assert done.stdout == "shreds\n[a b][it's]"
    assert "This starts the program: /program 'a b' 'it'\"'\"'s'\n" in done.stderr
    assert (done.returncode, "exit status 3" in done.stderr) == (1, True)


@pytest.mark.full
def test_an_images_own_shell_is_used(shell, tmp_path):
    own = cpio.Entry.file(b'#!/bin/busybox sh\nexport WHOSE=mine\nexec /bin/busybox ash "$@"\n')
    tools = cpio.Entry.file(busybox(ARM).read_bytes())
    cpio.write(tmp_path / "root.cpio", {"bin": cpio.FOLDER, "bin/sh": own, "bin/busybox": tools})
    done = shell("pinfold run empty --rootfs root.cpio --shell", "/program && echo $WHOSE\n")
    assert (done.returncode, done.stdout) == (0, "mine\n")


class Terminal:
    def __init__(self, *arguments):
        self.ours, self.theirs = pty.openpty()
        self.modes = termios.tcgetattr(self.theirs)
        command = ["setsid", "--ctty", "--wait", sys.executable, "-m", "pinfold", *arguments]
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.theirs)
        self.child = subprocess.Popen(command, env=os.environ | {"TERM": "vt100"}, **streams)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.send_signal(signal.SIGKILL)
        self.child.wait()
        os.close(self.ours)
        os.close(self.theirs)

    def answer(self, keys, expected):
        os.write(self.ours, keys.encode())
        seen = ""
        while not re.search(expected, seen, re.DOTALL):
            assert select.select([self.ours], [], [], 600)[0], seen
            seen += os.read(self.ours, 4096).decode(errors="replace")
        return seen


@pytest.mark.parametrize(
    ("machine", "leave", "status"),
    [("cortex-a7", "exit 0\r", 0), pytest.param("cascadelake", "\x01x", 1, marks=pytest.mark.full)],
)
def test_a_shell_on_a_terminal(machine, leave, status):
    with Terminal("run", "empty", "--cores", "1", "--machine", machine, "--shell") as terminal:
        terminal.answer("", "This starts the program: /program.*# ")
        terminal.answer("(echo $((6 * 7)); cat)\r", "42")
        terminal.answer("\x03", "# ")
        terminal.answer("/program; echo status $?\r", "status 0")
        terminal.answer(leave, "")
        assert terminal.child.wait(600) == status
        assert termios.tcgetattr(terminal.theirs) == terminal.modes


@pytest.mark.full
def test_ctrl_c_stops_the_guest_and_changes_nothing(cli):
    command = ["run", "pools", "--cores", "2", "--", "--shreds", "50000"]
    with Terminal(command[0], "--gdb", *command[1:]) as terminal:
        terminal.answer("", r"\(gdb\) ")
        for _ in range(20):
            terminal.answer("continue\r", "Continuing")
            select.select([], [], [], 0.1)
            terminal.answer("\x03", r"SIGINT.*\(gdb\) ")
        terminal.answer("continue\r", r"exited normally.*\(gdb\) ")
        seen = terminal.answer("quit\r", "verdict: pass").replace("\r", "")
    assert counters(seen) == counters(cli(*command).stdout) != []


@pytest.mark.full
def test_the_manuals_sessions(shell):
    _, debugger, tools = re.findall(r"```sh\n(.*?)```", MANUAL, re.DOTALL)
    assert re.search(r"#0 .* in shred_domain_open", shell(debugger).stdout)
    done = shell(tools)
    assert (done.returncode, done.stdout[:7]) == (0, "shreds ")


@pytest.mark.full
def test_a_failed_case_prints_the_command_that_reruns_it(cli, shell, mutant):
    driver = mutant("fork-copies-pool", "cortex-a7")
    failed = cli("test", "--case", "1,15", "--cores", 2, "--module", driver)
    (line,) = re.findall(r"rerun: (.*--case children)\n", failed.stdout)

    assert re.search(r"FAILED +15: .*\n(?s:.*)\n1 failed\n", shell(line).stdout)
    assert "not ok 15" in shell(f"{line} --gdb", "continue\n").stdout
    assert "not ok 15" in shell(f"{line} --shell", "/program 15\n").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run empty --shell --backend gem5", "--shell works on QEMU, and not on gem5"),
        ("run empty --gdb --shell", "cannot be combined"),
        ("run empty --gdb --json", "cannot be combined"),
        ("test --shell", "for one boot. Name a --case"),
    ],
)
def test_refusals(cli, arguments, message):
    done = cli(*arguments.split())
    assert (done.returncode, message in done.stderr) == (2, True)


def test_a_gdb_that_lacks_the_architecture_is_not_enough(tmp_path, monkeypatch):
    (tmp_path / "gdb").symlink_to(shutil.which("false"))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SetupError, match="Install the package gdb-multiarch"):
        gdb.find_gdb.__wrapped__(ARM)
