# SPDX-License-Identifier: MIT
"""Real applications. Each is a folder of guest-userland/apps, with a recipe and a launcher.

An executable is linked dynamically against glibc, so that a library can be preloaded into it,
and statically against everything else.
"""

import tempfile
from pathlib import Path

from pinfold.build import cache, shredded, sysroot, upstream
from pinfold.build.debian import Packages
from pinfold.build.recipes import CrossBuild, Recipe
from pinfold.build.steps import tool_version
from pinfold.guest.linking import OWN_LIBRARIES
from pinfold.spec.architecture import ARCHITECTURES, Architecture
from pinfold.support import console
from pinfold.support.errors import InputError
from pinfold.support.memo import per_command


def _packages(recipe: Recipe) -> Packages:
    architecture = ARCHITECTURES[recipe["architecture"][0]]
    return Packages(tuple(recipe["packages"]), tuple(recipe["suites"]), architecture.debian_name)


@per_command
def application_sources(name: str) -> dict[str, dict[str, str]]:
    """Return the version and hash of each download, by its project's name."""
    if (recipe := Recipe(name))["packages"]:
        return _packages(recipe).origins()
    sources = [each for app in (name, *recipe["peer"]) for each in Recipe(app).sources]
    return {each.name.lower(): upstream.fetch(each).provenance() for each in sources}


def _packaged(recipe: Recipe, architecture: Architecture) -> dict[str, Path]:
    if (needed := ARCHITECTURES[recipe["architecture"][0]]) is not architecture:
        raise InputError(
            f"{recipe.name} is for {needed.name}. Choose a machine such as "
            f"{needed.reference_machine}"
        )
    folder = _packages(recipe).unpacked()
    places = {f"{OWN_LIBRARIES if '.so' in n else 'bin'}/{n}": n for n in recipe["files"]}
    return {at: next(filter(Path.is_file, folder.rglob(places[at]))) for at in sorted(places)}


def _with_shreds(recipe: Recipe, architecture: Architecture) -> dict[str, Path]:
    folders = [shredded.Builds(recipe, architecture).compiled()]
    folders += [shredded.Builds(Recipe(each), architecture).vanilla() for each in recipe["peer"]]
    found = (each for folder in folders for each in cache.files_under(folder / "bin").items())
    probe = sysroot.folder(architecture) / sysroot.HELPERS / "probe.so"
    return {f"bin/{place}": file for place, file in found} | {"bin/probe.so": probe}


def _built(recipe: Recipe, architecture: Architecture) -> dict[str, Path]:
    def build(into: Path) -> None:
        with (
            console.progress(f"Building {recipe.name} for {architecture.name}"),
            tempfile.TemporaryDirectory(dir=into) as work,
        ):
            cross = CrossBuild(recipe, architecture, Path(work))
            cross.unpack()
            cross.run("configure")
            cross.run("build")
            for file in cross.made():
                file.rename(into / file.name)

    key = recipe.key(tool_version(architecture.cc))
    folder = cache.artefact(f"{recipe.name}-{architecture.name}", key, build)
    return {f"bin/{name}": file for name, file in cache.files_under(folder).items()}


def application_files(architecture: Architecture, name: str) -> dict[str, Path]:
    """Return its files by path in the guest. The toolchain's libraries are not among them."""
    if (recipe := Recipe(name))["packages"]:
        return _packaged(recipe, architecture)
    if recipe.path(shredded.PATCH).exists():
        return _with_shreds(recipe, architecture)
    return _built(recipe, architecture) if recipe["programs"] else {}
