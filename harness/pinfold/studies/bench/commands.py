# SPDX-License-Identifier: MIT
"""How long a user waits for a command."""

import os
import shutil
import sys
import time
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from pinfold.build.steps import step
from pinfold.studies.bench.figure import Figure
from pinfold.studies.bench.simulator import WORKLOADS
from pinfold.support import console, processes
from pinfold.support.errors import SetupError
from pinfold.support.sources import policies, source

_SEEDS = 20


def python_seconds(*arguments: str | Path, env: Mapping[str, str] | None = None) -> float:
    """Time a new Python, since a user waits for its imports too."""
    started = time.monotonic()
    step([sys.executable, *arguments], env=env)
    return time.monotonic() - started


_command_seconds = partial(python_seconds, "-m", "pinfold")


def turnaround(machine: str, repeats: int, scratch: Path) -> Iterator[Figure]:
    with console.progress("Timing commands"):
        run = ["run", "--machine", machine]
        # Nothing else is left to build after these two.
        _command_seconds(*run, "pools", "--trace", trace := scratch / "trace.csv")
        _command_seconds("replay", trace)
        empty = min(_command_seconds(*run, "empty") for _ in range(repeats))
        # An edit that is new to the cache, in the header that most of the driver includes.
        shutil.copytree(source("."), scratch / "tree")
        with (scratch / "tree/guest-kernel/shreds/arch.h").open("a") as header:
            header.write(f"/* {os.urandom(8).hex()} */\n")
        edit = _command_seconds(*run, "pools", env={"PINFOLD_TREE": str(scratch / "tree")})

        policy = scratch / "my.c"
        seconds = []
        for command in (["run", "pools"], ["replay", str(trace)]):
            new = f'static const char edit[] __attribute__((used)) = "{os.urandom(8).hex()}";\n'
            policy.write_text(policies()["forecast"].read_text() + new)
            seconds.append(_command_seconds(*command, "--machine", machine, "--policy", policy))
    yield Figure("pinfold run empty", empty, "s", at_most=3)
    yield Figure("from an edit of the driver to its result", edit, "s", at_most=20)
    yield Figure("from an edit of a policy to a run's result", seconds[0], "s", at_most=20)
    yield Figure("from an edit of a policy to a replay's", seconds[1], "s", at_most=20)


def _cpu_seconds(*arguments: str | Path) -> float:
    command = [sys.executable, "-m", "pinfold", *arguments]
    said: list[str] = []
    if (finished := processes.run(command, said.append)).status:
        raise SetupError(f"pinfold {arguments[0]} failed: {''.join(said[-5:])}")
    return finished.cpu_seconds


def answers(machine: str, scratch: Path) -> Iterator[Figure]:
    """What many seeds cost, and what an explanation does."""
    (experiment := scratch / "empty.toml").write_text('workload = "empty"')
    sweep = [
        "sweep",
        str(experiment),
        "--machine",
        machine,
        "--fresh",
        "-j1",
        "-o",
        f"{scratch}/seeds",
    ]
    with console.progress("Timing seeds and explanations"):
        _cpu_seconds("run", "empty", "--machine", machine)
        few, many = (_cpu_seconds(*sweep, "--seeds", str(count)) for count in (2, 2 + _SEEDS))
        yield Figure("one more empty point in a sweep", (many - few) / _SEEDS, "CPU s", at_most=0.5)
        for kind, command in WORKLOADS.items():
            workload, *args = command.split()
            words = [workload, "--machine", machine, "--cores=1", "--", *args]
            # Side by side, a change in the host's speed slows both alike.
            with processes.workers(2) as pool:
                jobs = [pool.submit(_cpu_seconds, verb, *words) for verb in ("explain", "run")]
            yield Figure(f"{kind}: explain / run", jobs[0].result() / jobs[1].result(), at_most=1.3)


def cold(scratch: Path) -> Iterator[Figure]:
    with console.progress("Running the quick start with an empty cache"):
        env = {"PINFOLD_CACHE": str(scratch / "cache")}
        seconds = _command_seconds("sweep", "quickstart", "-o", scratch / "results", env=env)
    yield Figure("quick start with an empty cache", seconds / 60, "min", at_most=15)
