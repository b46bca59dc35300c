# SPDX-License-Identifier: MIT
"""Runs programs under the multi-variant monitor, on the host."""

import os
import platform
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

from pinfold.build.monitor import MonitoredLink, folder
from pinfold.guest.userland import Userland
from pinfold.mechanisms.variants import add_lines, is_launcher
from pinfold.spec.accesses import parse_log
from pinfold.spec.architecture import X86

NEEDS_X86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 host")

PROGRAMS = Path(__file__).parents[1] / "fixtures/programs/mvee"
DIVERGED, REFUSED = 121, 122
PYTHON = "/usr/bin/python3"
NEEDS_PYTHON = pytest.mark.skipif(
    not shutil.which(PYTHON), reason="this host has no Python of Debian's"
)
NEEDS_KEYS = pytest.mark.skipif(
    "ospke" not in Path("/proc/cpuinfo").read_text(), reason="the host has no protection keys"
)
NEEDS_32_BITS = pytest.mark.skipif(
    not Path("/proc/sys/abi/vsyscall32").exists(), reason="the host has no 32-bit system calls"
)
HANDLINGS = ["fault", "wrapped", pytest.param("guarded", marks=NEEDS_KEYS)]
SETTINGS = [{}, {"variants": 3, "handling": "wrapped", "monitoring": "relaxed"}]
EACH_SETTING = pytest.mark.parametrize("options", SETTINGS, ids=["lockstep", "relaxed"])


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
