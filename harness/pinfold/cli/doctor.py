# SPDX-License-Identifier: MIT
"""What this host lacks, and how to get it."""

import os
import shutil

from pinfold.build import debian, upstream
from pinfold.support import console, packages
from pinfold.support.cache_root import cache_root

NEEDED_GIB = 5
_ARTEFACTS = [("qemu", "qemu-system-*"), ("linux", "vmlinux")]
_PURPOSES = {
    "run": "to build and run guests",
    "llvm": "for the S-compiler, the variants' pass and the applications",
    "arm64": "for the arm64 machines",
    "test": "for the tests",
}


def missing_packages() -> dict[str, str]:
    """Return the name of each package that is not installed, with what needs it."""
    return {each.name: each.need for each in packages.listed() if not each.is_installed()}


def doctor() -> bool:
    """Prints its findings. True if guests can be built and run."""
    say = console.out.print
    missing = missing_packages()
    for need, purpose in _PURPOSES.items():
        names = [package for package in missing if missing[package] == need]
        state = f"missing. Run: {packages.install_command(names)}" if names else "ok"
        say(f"Packages {purpose}: {state}")
    healthy = "run" not in missing.values()

    root = cache_root()
    existing = next(folder for folder in (root, *root.parents) if folder.exists())
    free_gib = shutil.disk_usage(existing).free / 2**30
    built = {kind: any(root.glob(f"artefacts/{kind}-*/{file}")) for kind, file in _ARTEFACTS}
    if not os.access(existing, os.W_OK) or not existing.is_dir():
        say(f"Cache: {root} cannot be written. Set PINFOLD_CACHE to another folder")
        healthy = False
    elif free_gib < NEEDED_GIB and not all(built.values()):
        say(f"Cache: {root} has {free_gib:.1f} GiB free, and needs {NEEDED_GIB}. Set PINFOLD_CACHE")
        healthy = False
    else:
        say(f"Cache: {root}, {free_gib:.0f} GiB free")

    from_debian = "util-linux" not in missing and debian.mirrors()
    for source in (upstream.QEMU, upstream.LINUX):
        origin = os.environ.get(source.variable) or (
            "Debian's archive" if from_debian else source.release_url
        )
        state = "built" if built[source.name.lower()] else "not built yet. Run: pinfold build"
        say(f"{source.name}, from {origin}: {state}")
    return healthy
