# SPDX-License-Identifier: MIT
"""On x86, a program from the S-compiler cannot open a pool by writing the rights register."""

import re
import subprocess
from pathlib import Path

import pytest

from pinfold.build import scompiler, sysroot
from pinfold.build.compiler import cc
from pinfold.spec.architecture import X86

SOURCE = Path(__file__).parents[1] / "fixtures/scompiler/rights_writes.c"
FLAGS = ["-O2", "-D_GNU_SOURCE", "-w", "-Wl,-z,lazy"]
OPTIONS = {"machine": "cascadelake", "cores": 2, "policy": "lru"}
ATTACKS = ["libc", "own", "generated", "changed"]


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder, hardened = tmp_path_factory.mktemp("rights"), scompiler.shred_cc(X86)
    commands = {
        "dynamic": [*hardened, SOURCE],
        "static": [*hardened, SOURCE, "-static"],
        "plain": cc(X86, SOURCE, sysroot.libshred(X86)),
    }
    for name, command in commands.items():
        subprocess.run([*command, *FLAGS, "-lm", "-o", folder / name], check=True)
    return folder


@pytest.mark.parametrize(
    ("linked", "check"),
    [
        *(("dynamic", check) for check in [*ATTACKS, "loader", "chance"]),
        *(("static", check) for check in ("libc", "own", "chance")),
    ],
)
def test_the_pool_stays_closed_and_the_program_works(run, programs, linked, check):
    assert run(f"{programs / linked} {check}", **OPTIONS).stdout == "done\n"


@pytest.mark.parametrize("check", ATTACKS)
def test_each_check_fails_with_a_plain_compiler(cli, programs, check):
    options = [f"--{name}={value}" for name, value in OPTIONS.items()]
    record = cli("run", programs / "plain", *options, "--json", "--", check).record
    assert re.match(r"line \d+: (is_hidden\(secret|pwrite)", record["stderr"])


def test_the_verdict_says_why_code_was_refused(cli, programs):
    done = cli("run", programs / "dynamic", "--machine", "cascadelake", "--json", "--", "refusal")
    assert re.search(r"the code at 0x\w+006, since its bytes spell WRPKRU", done.record["reason"])


def test_the_link_refuses_bytes_that_cannot_be_disarmed(tmp_path):
    def link(constant):
        (tmp_path / "p.c").write_text(
            "#include <shred.h>\n"
            f'void mix(void) {{ __asm__ volatile("mov ${constant}, %%eax" ::: "eax"); }}\n'
            "int main(void) { mix(); shred_enter(1); spool_alloc(1); shred_exit(); }\n"
        )
        command = [*scompiler.shred_cc(X86), "p.c", "-o", "p"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert link("0x90ee010f").returncode == 0
    assert re.search(r"error: the bytes at 0x\w+, in mix spell WRPKRU", link("0x90ef010f").stderr)
    assert not (tmp_path / "p").exists()
