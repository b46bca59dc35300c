# SPDX-License-Identifier: MIT
"""Kernel configuration fragments."""

import re
from pathlib import Path

from pinfold.spec.architecture import Architecture
from pinfold.spec.reading import read_text
from pinfold.support.errors import InputError
from pinfold.support.sources import source

Settings = dict[str, str]

_SET = re.compile(r"(CONFIG_\w+)\s*=\s*(.+)", re.IGNORECASE)
_UNSET = re.compile(r"#\s*(CONFIG_\w+) is not set", re.IGNORECASE)
_SAVED = re.compile(r"(?m)^# Linux/(\w+) \S+ Kernel Configuration\s*$")
_DEFINED = re.compile(r"(?m)^\s*(?:menu)?config\s+(\w+)")
_NAMED = 8
# The options whose values are files or folders that the kernel's build reads.
_HOST_PATHS = (
    *("INITRAMFS_SOURCE", "BOOT_CONFIG_EMBED_FILE", "UNUSED_KSYMS_WHITELIST", "MODULE_SIG_KEY"),
    *("SYSTEM_TRUSTED_KEYS", "SYSTEM_REVOCATION_KEYS", "SYSTEM_BLACKLIST_HASH_LIST"),
)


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


def _own_file(architecture: Architecture) -> Path:
    return source(f"guest-kernel/configs/{architecture.name}.config")


def _forbidden(architecture: Architecture) -> list[str]:
    return [name for name, value in read(_own_file(architecture)).items() if value == "n"]


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more


def _advice(fragment: Path | None) -> str:
    if not fragment or not _SAVED.search(read_text(fragment)):
        return ""
    return (
        f"\n{fragment} is a whole saved .config. A fragment is laid over pinfold's own "
        "configuration, so keep only the lines that your work needs"
    )


def wanted(architecture: Architecture, *fragments: Path) -> Settings:
    """A fragment may change anything but what the architecture's own file switches off."""
    own = _own_file(architecture)
    settings = read(source("guest-kernel/configs/base.config")) | read(own)
    for fragment in fragments:
        asked, saved = read(fragment), _SAVED.search(read_text(fragment))
        if saved and saved[1].removesuffix("_64") != architecture.name:
            problem = f"is for {saved[1]}, and this machine is {architecture.name}"
            raise InputError(f"{fragment}: {problem}{_advice(fragment)}")
        if bad := [name for name in _forbidden(architecture) if asked.get(name, "n") != "n"]:
            problem = f"{_listed(bad)} cannot work with pinfold. {own} says why"
            raise InputError(f"{fragment}: {problem}{_advice(fragment)}")
        settings |= asked
    return settings


def host_files(settings: Settings) -> list[Path]:
    """Return the files outside the kernel's tree that the settings put into it."""

    def words(option: str) -> list[str]:
        return settings.get(f"CONFIG_{option}", "").strip('"').split()

    (firmware, *_) = words("EXTRA_FIRMWARE_DIR") or ["/lib/firmware"]
    paths = [Path(word) for option in _HOST_PATHS for word in words(option)]
    paths += [Path(firmware, name) for name in words("EXTRA_FIRMWARE")]
    found = (each for path in paths if path.is_absolute() for each in (path, *path.rglob("*")))
    return sorted(filter(Path.is_file, found))


def render(settings: Settings) -> str:
    return "".join(
        f"# {name} is not set\n" if value == "n" else f"{name}={value}\n"
        for name, value in settings.items()
    )


def dropped(settings: Settings, merged: Path) -> list[str]:
    """What Kconfig silently did not grant."""
    got = read(merged)
    return [f"{name}={value}" for name, value in settings.items() if got.get(name, "n") != value]


def unknown_to(tree: Path, lines: list[str]) -> list[str]:
    """Return the lines whose options this release of Linux does not have at all."""
    texts = (path.read_text(errors="replace") for path in tree.rglob("Kconfig*") if path.is_file())
    known = {name for text in texts for name in _DEFINED.findall(text)}
    return [line for line in lines if line.removeprefix("CONFIG_").partition("=")[0] not in known]


def explain(architecture: Architecture, lost: list[str], fragment: Path | None) -> str:
    """Why a kernel is refused, given what dropped() found."""
    if selected := [name for name in _forbidden(architecture) if f"{name}=n" in lost]:
        return (
            f"{_listed(selected)} cannot work with pinfold, and another option selects it. Leave "
            f"that one out. {_own_file(architecture)} says why{_advice(fragment)}"
        )
    step = "Check the spelling, and add what each depends on"
    return f"Kconfig did not grant {_listed(lost)}. {step}{_advice(fragment)}"
