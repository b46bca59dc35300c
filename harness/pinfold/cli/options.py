# SPDX-License-Identifier: MIT
"""What several commands take, and what they do with it."""

import inspect
import tempfile
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from pinfold import sources
from pinfold.build import cache
from pinfold.spec.experiment import Experiment, load_experiment
from pinfold.spec.point import Point

_POINT_OPTIONS = {
    "target": ("NAME", "Which executable to run, if a Makefile project makes several."),
    "machine": ("NAME", "A built-in machine, or a profile file."),
    "backend": ("NAME", "The simulator: qemu, stock-qemu or gem5."),
    "cpu_model": ("NAME", "gem5 only: in-order or out-of-order."),
    "cores": ("N", "From 1 to 16."),
    "domains": ("N", "Hardware domains or keys that pools may use.  [default: all that are free]"),
    "policy": ("NAME", "How pools share the domains: a built-in policy, or a .c file."),
    "flush": ("HOW", "After a retag: auto, page, asid or all; or as the policy says."),
    "open": ("WHEN", "Open a domain at entry or at the first fault; or as the policy says."),
    "memory": ("SIZE", "Guest RAM, from 64M to 2G."),
    "seed": ("N", "The seed of all randomness."),
    "timeout": ("SECONDS", "Host time after which a guest is stopped; on gem5, an hour."),
    "quantum": ("CYCLES", "How far the cores' clocks may drift apart."),
    "kernel_tree": ("DIR", "Your own Linux tree, which is only read."),
    "kernel_image": ("FILE", "A Linux that is built already: a bzImage or zImage."),
    "kernel_config": ("FILE", "A Kconfig fragment to add, or a built-in one such as 'debug'."),
    "mitigations": (
        "off|distribution",
        "Of CPU flaws: none, or Debian's.  [default: the profile's]",
    ),
    "module": ("DIR", "A kernel module's folder or .c file, to build and load."),
    "rootfs": ("FILE", "A root image, in cpio format, to run the program in."),
    "checker": (
        "on|off|hunt",
        "The stale-entry checker. To hunt widens races, and gives no counts.",
    ),
    "thread_views": ("on|off", "Give each thread of an unchanged program a memory view."),
    "share": ("LIST", "What views share: main, heaps, stacks, malloc; or none."),
    "view_switch": ("tagged|flush|none", "Keep or flush the TLB at a switch; or isolate nothing."),
    "baseline_for": ("NAME", "Build as for views or variants. Setting one to off implies it."),
    "variants": ("N|off", "Run 2 to 4 variants under the monitor, on an x86-64 machine."),
    "handling": ("HOW", "Of the variants' shared memory: fault, wrapped or guarded."),
    "shadow": ("on|off", "Whether variants may keep pointers in shared memory."),
    "read_ahead": ("N", "Reads of shared memory by which the leader may be ahead, up to 63."),
    "patching": ("on|off", "Redirect an instruction to the agent once it has trapped often."),
    "access_profile": ("FILE", "Redirect these accesses from the start: see --log-accesses."),
}
_REPEATED_OPTIONS = {
    "files": ("--file", "PATH", "A file or folder to put in the guest, under this path."),
    "constants": ("--set", "NAME=N", "Change a constant of the profile."),
}

ExperimentName = Annotated[Path, Argument(help="A TOML file, or a built-in experiment.")]
Jobs = Annotated[
    int | None, Option("-j", "--jobs", min=1, help="Points at once.  [default: host cores]")
]
RegionName = Annotated[
    str | None, Option(metavar="NAME", help="[default: the program's only one, or program]")
]
DryRun = Annotated[
    bool, Option("--dry-run", help="Check it, list the points, and estimate the time.")
]


def takes_point_options(command: Callable[..., None]) -> Callable[..., None]:
    """Turns a command's parameter `options` into the point options, and passes those given."""

    @wraps(command)
    def gather(**given: Any) -> None:
        options = {each.name: given.pop(each.name) for each in added}
        command(options={k: v for k, v in options.items() if v is not None}, **given)

    def option(name: str, metavar: str, text: str) -> Any:
        default = Point.model_fields[name].default
        return Option(metavar=metavar, help=text + (f"  [default: {default}]" if default else ""))

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
    annotations: dict[str, Any] = {
        name: Annotated[str | None, option(name, metavar, text)]
        for name, (metavar, text) in _POINT_OPTIONS.items()
    }
    for name, (flag, metavar, text) in _REPEATED_OPTIONS.items():
        repeated = Option(flag, metavar=metavar, help=f"{text} May be repeated.")
        annotations[name] = Annotated[list[str] | None, repeated]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in annotations.items()
    ]
    gather.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    return gather


def log_folder(chosen: Path | None) -> Path:
    (chosen or cache.root() / "logs").mkdir(parents=True, exist_ok=True)
    return chosen or Path(tempfile.mkdtemp(prefix="run-", dir=cache.root() / "logs"))


def experiment_named(name: Path, options: Mapping[str, Any] | None = None) -> Experiment:
    return load_experiment(sources.experiments().get(str(name), name), **options or {})
