# SPDX-License-Identifier: MIT
"""Kernel configuration fragments."""

import re
from pathlib import Path

from pinfold.errors import InputError
from pinfold.sources import source
from pinfold.spec.architecture import Architecture
from pinfold.spec.reading import read_text

Settings = dict[str, str]

_SET = re.compile(r"(CONFIG_\w+)\s*=\s*(.+)", re.IGNORECASE)
_UNSET = re.compile(r"#\s*(CONFIG_\w+) is not set", re.IGNORECASE)


def read(path: Path) -> Settings:
    settings = {}
    for number, line in enumerate(map(str.strip, read_text(path).splitlines()), 1):
        if found := _SET.fullmatch(line):
            value = found[2].lower() if found[2] in ("Y", "M", "N") else found[2]
            settings[found[1].upper()] = value
        elif found := _UNSET.fullmatch(line):
            settings[found[1].upper()] = "n"
        elif line and not line.startswith("#"):
            raise InputError(f"{path}:{number}: expected CONFIG_NAME=value, not {line!r}")
    return settings


def wanted(architecture: Architecture, *fragments: Path) -> Settings:
    """A fragment may change anything but what the architecture's own file switches off."""
    own = source(f"guest-kernel/configs/{architecture.name}.config")
    required = read(own)
    settings = read(source("guest-kernel/configs/base.config")) | required
    for fragment in fragments:
        for name, value in read(fragment).items():
            if required.get(name) == "n" != value:
                raise InputError(f"{fragment}: {name} cannot work with pinfold. {own} says why")
            settings[name] = value
    return settings


def render(settings: Settings) -> str:
    return "".join(
        f"# {name} is not set\n" if value == "n" else f"{name}={value}\n"
        for name, value in settings.items()
    )


def dropped(settings: Settings, merged: Path) -> list[str]:
    """What Kconfig silently did not grant."""
    got = read(merged)
    return [f"{name}={value}" for name, value in settings.items() if got.get(name, "n") != value]
