# SPDX-License-Identifier: MIT
"""The table of mechanisms, and the questions that are put to all of them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from pinfold.build.kernel import Kernel
from pinfold.guest.filesystem import is_archive
from pinfold.guest.inputs import STDIN
from pinfold.guest.packages import Packages
from pinfold.guest.userland import Userland
from pinfold.mechanisms.compartments import Compartments
from pinfold.mechanisms.shreds import Shreds
from pinfold.mechanisms.user_mode import UserModeShreds
from pinfold.mechanisms.variants import Variants
from pinfold.mechanisms.views import Views
from pinfold.spec.backend import Feature
from pinfold.spec.point import Point

# Variants come last, since the monitor starts whatever the others have set up.
MECHANISMS = (Shreds(), UserModeShreds(), Views(), Compartments(), Variants())


def client_userland_of(point: Point) -> Userland:
    """A client is built in the same way whatever its server runs under."""
    architecture = point.profile.architecture
    packages = Packages(point.package, architecture) if point.package else None
    return Userland(architecture, on_host=point.offers(Feature.ON_HOST), packages=packages)


def userland_of(point: Point) -> Userland:
    """Return the way in which the point's program is built."""
    is_baseline = point.is_baseline_for(point.baseline_for)
    userland = replace(
        client_userland_of(point), baseline=is_baseline, preloads=point.preloaded is not None
    )
    for mechanism in MECHANISMS:
        userland = mechanism.link(point, userland)
    return userland


def lack_of(names: Iterable[str]) -> str:
    return f"{' and '.join(names)} need pinfold's patches, which this kernel lacks"


def why_kernel_cannot(point: Point, kernel: Kernel, files: Mapping[str, Path]) -> str | None:
    """Return what the kernel lacks for `files`, which are the program and all that it loads."""
    is_on_host = point.offers(Feature.ON_HOST)
    if not is_on_host and kernel.has_hooks:
        return None
    contents = [
        path.read_bytes()
        for place, path in files.items()
        if not (is_archive(place) or place == STDIN)
    ]
    needed = [
        each.name
        for each in MECHANISMS
        if each.sign and each.uses_kernel(point) and any(each.sign in data for data in contents)
    ]
    if is_on_host and needed:
        lack = f"{' and '.join(sorted(needed))} need a guest's kernel, and native has none"
        advice = ". Use --mechanism pkeys or mprotect, or --policy none"
        return lack + advice * (Shreds.name in needed)
    advice = "`pinfold export-patches DIR` writes them for Linux 6.12"
    return f"{lack_of(sorted(needed))}. {advice}" if needed else None
