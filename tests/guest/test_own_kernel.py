# SPDX-License-Identifier: MIT
"""The manual's recipe for a tree of one's own, with the real Linux."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from pinfold.build import kernel_tree
from pinfold.build.kernel import Kernel
from pinfold.spec.architecture import ARM
from pinfold.support.sources import source

MANUAL = (Path(__file__).parents[2] / "docs/guide/kernel-work.md").read_text()
OPTIONS = "--kernel-tree linux --kernel-config lines.config"
GREETING = """#include <linux/init.h>
#include <linux/printk.h>
static int __init greet(void) {{ pr_info("{}\\n"); return 0; }}
late_initcall(greet);
"""


def code(kernel):
    with (kernel.folder / "vmlinux").open("rb") as file:
        return ELFFile(file).get_section_by_name(".text").data()


def state(tree):
    return {path: path.lstat().st_ctime_ns for path in [tree, *tree.rglob("*")]}


@pytest.mark.full
def test_the_recipe(tmp_path):
    tree = tmp_path / "linux"
    (tmp_path / "gitconfig").write_text(
        "[user]\nname = t\nemail = t@localhost\n[gc]\nauto = 0\n[core]\ncompression = 1\n"
    )
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig")}

    def shell(line, status=0):
        started = time.monotonic()
        done = subprocess.run(
            line, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True
        )
        print(f"{time.monotonic() - started:6.1f} s  {line}")
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def run():
        done = shell(f"pinfold run pools {OPTIONS} --json --logs logs")
        return json.loads(done.stdout), (tmp_path / "logs/kernel.log").read_text(), done.stderr

    for line in re.findall(r"```sh\n(.*?)```", MANUAL, re.DOTALL)[0].splitlines():
        shell(line)
    clean, _, said = run()
    assert "Building" not in said
    assert code(Kernel(ARM, tmp_path / "lines.config", tree=tree)) == code(Kernel(ARM))
    assert clean["provenance"]["linux"]["dirty"] is False

    shell("make -C linux ARCH=arm CROSS_COMPILE=arm-linux-gnueabihf- tinyconfig prepare")
    shell("echo 'obj-y += greeting.o' >> linux/kernel/Makefile")
    (tree / "kernel/greeting.c").write_text(GREETING.format("first words"))
    before = state(tree)
    dirty, log, _ = run()
    assert "first words" in log
    assert dirty["provenance"]["linux"]["dirty"] is True
    assert re.findall(rb"(?m)^\+\+\+ b/(.*)", kernel_tree.uncommitted(tree)) == [
        b"kernel/Makefile",
        b"kernel/greeting.c",
    ]
    typed = "printf '%s\\n' 'break greet' 'break shred_domain_open' continue continue"
    stops = shell(f"{typed} | pinfold run pools {OPTIONS} --gdb").stdout
    assert re.search(
        rf"(?s)at {tree}/kernel/greeting.c:3\n.*shred_domain_open .*domain\.c:\d+", stops
    )
    assert state(tree) == before

    # Words that no earlier run of this test has cached a kernel for.
    (tree / "kernel/greeting.c").write_text(GREETING.format(words := f"at {time.time()}"))
    assert words in run()[1]
    (tree / "kernel/greeting.c").write_text("int broken = ;\n")
    assert (
        f"{tree}/kernel/greeting.c:1:14: error" in shell(f"pinfold run pools {OPTIONS}", 2).stderr
    )

    # With the debug options emptied, the kernel that is already there serves.
    shell("git -C linux stash -uq")
    parts = shutil.copytree(source("."), tmp_path / "parts")
    (parts / "guest-kernel/configs/optional/debug.config").write_text("")
    env["PINFOLD_TREE"] = str(parts)
    shell(f"pinfold test {OPTIONS} --case 1,sas")
    (tree / "tools/testing/selftests/sigaltstack/sas.c").write_text("int main(void) { return 1; }")
    assert "FAILED  sas" in shell(f"pinfold test {OPTIONS} --case sas", 1).stdout

    (tmp_path / "lines.config").write_text("CONFIG_DEBUG_INFO_DWARF5=y\nCONFIG_ARCH_KEYSTONE=y\n")
    assert "another option selects it" in shell(f"pinfold run pools {OPTIONS}", 2).stderr
    shutil.rmtree(tree)
