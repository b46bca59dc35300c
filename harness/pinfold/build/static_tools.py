# SPDX-License-Identifier: MIT
"""Debian's static BusyBox and Bash, for scripts in the guest. Each is downloaded once."""

import os
from pathlib import Path

from pinfold.build import debian
from pinfold.spec.architecture import Architecture
from pinfold.support.errors import InputError, SetupError


def _tool(name: str, file: str, architecture: Architecture) -> Path:
    variable, package = f"PINFOLD_{name.upper()}", f"{name}-static"
    if named := os.environ.get(variable):
        if not Path(named).is_file():
            raise InputError(f"{variable}: there is no file {named!r}")
        return Path(named).resolve()

    try:
        return debian.Packages((package,), ("trixie",), architecture.debian_name).unpacked() / file
    except debian.NotOnOfferError as error:
        advice = f"A shell needs it, so set {variable} to a static {name} for {architecture.name}"
        raise SetupError(f"{error}. {advice}") from None


def busybox(architecture: Architecture) -> Path:
    return _tool("busybox", "usr/bin/busybox", architecture)


def bash(architecture: Architecture) -> Path:
    return _tool("bash", "usr/bin/bash-static", architecture)
