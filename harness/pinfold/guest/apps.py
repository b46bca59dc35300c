# SPDX-License-Identifier: MIT
"""Real applications, built from upstream's sources. guest-userland/apps drives them.

An executable is linked dynamically against glibc, so that a library can be preloaded into it,
and statically against everything else.
"""

import inspect
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pinfold.build import cache, httpd, libsalus, pigz, shredded, upstream
from pinfold.build.cross import CrossBuild
from pinfold.build.steps import tool_version
from pinfold.guest import nginx
from pinfold.spec.architecture import Architecture
from pinfold.support import console
from pinfold.support.errors import InputError


@dataclass(frozen=True)
class Application:
    sources: tuple[upstream.Upstream, ...]
    # Returns the files that it made, by path in the guest. None if the driver links all in.
    build: Callable[[CrossBuild], dict[str, Path]] | None = None


APPLICATIONS = {
    "certify": Application((libsalus.MBEDTLS,)),
    "gunzip": Application((libsalus.ZLIB,)),
    "httpd": Application(httpd.SOURCES, httpd.build),
    "pigz": Application(pigz.SOURCES, pigz.build),
    "tls": Application((libsalus.MBEDTLS,)),
}


def _application(name: str) -> Application:
    if name not in APPLICATIONS:
        choices = ", ".join(sorted([*APPLICATIONS, *shredded.RECIPES]))
        raise InputError(f"there is no application {name!r}. Choose from {choices}")
    return APPLICATIONS[name]


def application_sources(name: str) -> dict[str, dict[str, str]]:
    """The version and hash of each tarball, by its project's name."""
    if name == "nginx":
        return nginx.sources()
    sources = shredded.sources(name) if name in shredded.RECIPES else _application(name).sources
    return {source.name.lower(): upstream.fetch(source).provenance() for source in sources}


def application_files(architecture: Architecture, name: str) -> dict[str, Path]:
    """By path in the guest. The toolchain's shared libraries are not among them."""
    if name == "nginx":
        return nginx.guest_files(architecture)
    if name in shredded.RECIPES:
        return shredded.guest_files(architecture, name)
    if not (recipe := _application(name).build):
        return {}

    def build(into: Path) -> None:
        with (
            console.progress(f"Building {name} for {architecture.name}"),
            tempfile.TemporaryDirectory(dir=into) as work,
        ):
            for place, file in recipe(CrossBuild(architecture, Path(work))).items():
                (into / place).parent.mkdir(parents=True, exist_ok=True)
                file.rename(into / place)

    recipes = [Path(inspect.getfile(code)) for code in (recipe, CrossBuild)]
    key = cache.digest(application_sources(name), tool_version(architecture.cc), *recipes)
    folder = cache.artefact(f"{name}-{architecture.name}", key, build)
    return {str(place): file for place, file in cache.files_under(folder).items()}
