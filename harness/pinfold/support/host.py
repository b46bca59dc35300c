# SPDX-License-Identifier: MIT
"""The host's own processor."""

import platform
import re
from pathlib import Path


def cpuinfo(field: str) -> str:
    found = re.search(rf"(?m)^{field}\s*: (.*)$", Path("/proc/cpuinfo").read_text())
    return found[1] if found else ""


def is_x86() -> bool:
    return platform.machine() == "x86_64"


def has_keys() -> bool:
    """Return whether it has protection keys, and the kernel has turned them on."""
    return is_x86() and "ospke" in cpuinfo("flags").split()


def provenance() -> dict[str, str]:
    part = ", ".join(f"{field} {cpuinfo(field)}" for field in ("cpu family", "model", "stepping"))
    return {"cpu": f"{cpuinfo('model name')} ({part})", "kernel": platform.release()}
