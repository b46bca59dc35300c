# SPDX-License-Identifier: MIT
"""What a new host is asked to install."""

import os
import subprocess
from pathlib import Path

import pytest

from pinfold.build import llvm, scompiler
from pinfold.spec.architecture import ARM
from pinfold.support import memo, packages
from pinfold.support.errors import SetupError

ROOT = Path(__file__).parents[2]
LLVM = [llvm.CLANG, llvm.tool("lld"), f"{llvm.tool('llvm')}-dev"]


def installed_on_a_bare_host(folder, *needs):
    """Run the script where every probe fails, and apt-get only prints its arguments."""
    for name, body in (("sh", "exit 1"), ("apt-get", 'echo "$@"'), ("sudo", '"$@"')):
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    env = {"PATH": f"{folder}:{os.environ['PATH']}"}
    said = subprocess.check_output([ROOT / "scripts/install-packages", *needs], env=env, text=True)
    return set(said.rpartition(" install ")[2].split())


def test_llvm_is_installed_only_on_request(tmp_path):
    plain = installed_on_a_bare_host(tmp_path)
    assert "bison" in plain
    assert installed_on_a_bare_host(tmp_path, "llvm") - plain == set(LLVM)
    everything = {each.name for each in packages.listed()}
    assert installed_on_a_bare_host(tmp_path, "llvm", "arm64", "test") == everything


def test_a_missing_llvm_is_named_with_the_command_that_installs_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    memo.begin_command()
    with pytest.raises(SetupError, match=f"Run: sudo apt-get install .* {' '.join(LLVM)}$"):
        scompiler.folder(ARM)


def test_the_workflow_uses_nothing_that_a_fork_cannot_read():
    text = (ROOT / "docs/guide/github-workflow.yml").read_text()
    assert "PINFOLD_PACKAGE: git+" in text
    assert "vars." not in text
    assert "secrets." not in text
