# SPDX-License-Identifier: MIT
"""The project's own source files, which the harness compiles and reads."""

import os
from importlib.resources import files
from pathlib import Path

from pinfold.support.memo import per_command


def source(relative: str) -> Path:
    """A file or folder such as "guest-kernel/shreds". PINFOLD_TREE names another copy of them."""
    root = os.environ.get("PINFOLD_TREE") or str(files("pinfold") / "tree")
    return (Path(root) / relative).resolve()


@per_command
def named_files(folder: str, suffix: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted(source(folder).glob(f"*{suffix}"))}


def workloads() -> dict[str, Path]:
    return named_files("guest-userland/workloads", ".c")


@per_command
def applications() -> dict[str, Path]:
    """Return each application's launcher, which is the program that the guest starts."""
    launchers = sorted(source("guest-userland/apps").glob("*/launcher.c"))
    return {path.parent.name: path for path in launchers}


def programs() -> dict[str, Path]:
    return workloads() | applications()


def policies() -> dict[str, Path]:
    return named_files("models/policy", ".c")


def machines() -> dict[str, Path]:
    return named_files("models/profiles", ".toml")


def experiments() -> dict[str, Path]:
    return named_files("experiments", ".toml")


def kernel_fragments() -> dict[str, Path]:
    return named_files("guest-kernel/configs/optional", ".config")


def summary(path: Path) -> str:
    """A source file's second line, under its licence, says what it is."""
    return path.read_text().splitlines()[1].strip("#/* ")
