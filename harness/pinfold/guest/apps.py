# SPDX-License-Identifier: MIT
"""Real applications. Each is a folder of guest-userland/apps, with a recipe and a launcher.

Most are executables that the launcher starts. Those are linked dynamically against glibc, so that a
library can be preloaded into them. The others are libraries that are linked into the launcher.
"""

import tempfile
from pathlib import Path

from pinfold.build import cache, shredded, sysroot, upstream
from pinfold.build.recipes import CrossBuild, Recipe
from pinfold.build.steps import step, tool_version
from pinfold.guest.linking import OWN_LIBRARIES
from pinfold.spec.architecture import ARCHITECTURES, Architecture
from pinfold.support import console
from pinfold.support.errors import InputError
from pinfold.support.memo import per_command

_ALLOCATORS = ("malloc", "calloc", "realloc", "memalign", "strdup", "free")


@per_command
def application_sources(name: str, architecture: Architecture) -> dict[str, dict[str, str]]:
    """Return the version and hash of each download, by its project's name."""
    recipe = Recipe(name)
    sources = [each for app in (name, *recipe["peer"]) for each in Recipe(app).sources]
    found = {each.name.lower(): upstream.fetch(each).provenance() for each in sources}
    return found | (recipe.packages(architecture).origins() if recipe["packages"] else {})


def _in_packages(recipe: Recipe, architecture: Architecture, name: str) -> Path:
    """A script in /etc may have the name of a program."""
    files = filter(Path.is_file, sorted(recipe.packages(architecture).unpacked().rglob(name)))
    return next(each for each in files if not each.parent.match("etc/*"))


def _packaged(recipe: Recipe, architecture: Architecture) -> dict[str, Path]:
    for needed in (ARCHITECTURES[name] for name in recipe["architecture"]):
        if needed is not architecture:
            raise InputError(
                f"{recipe.name} is for {needed.name}. Choose a machine such as "
                f"{needed.reference_machine}"
            )
    return {
        f"{OWN_LIBRARIES if '.so' in name else 'bin'}/{name}": _in_packages(
            recipe, architecture, name
        )
        for name in sorted(recipe["files"])
    }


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

    packages = recipe["packages"] and recipe.packages(architecture).origins()
    key = recipe.key(tool_version(architecture.cc), packages)
    folder = cache.artefact(f"{recipe.name}-{architecture.name}", key, build)
    return {f"bin/{name}": file for name, file in cache.files_under(folder).items()}


def _with_pooled_heap(library: Path, architecture: Architecture) -> Path:
    def rename(into: Path) -> None:
        changes = [f"--redefine-sym={name}=pool_heap_{name}" for name in _ALLOCATORS]
        step([f"{architecture.toolchain}objcopy", "-D", *changes, library, into / library.name])

    return cache.artefact("pooled", cache.digest(library, _ALLOCATORS), rename) / library.name


def header_flags(name: str, architecture: Architecture) -> list[str]:
    """Return the flags with which a launcher finds the headers of its libraries."""
    if not (recipe := Recipe(name))["headers"]:
        return []
    top = recipe.packages(architecture).unpacked() / "usr/include"
    return [f"-isystem{top / folder}" for folder in recipe["headers"]]


def libraries_of(name: str, architecture: Architecture) -> list[str | Path]:
    """Return what is to be linked into the launcher."""
    recipe = Recipe(name)

    def find(library: str) -> Path:
        if library in recipe["programs"]:
            return _built(recipe, architecture)[f"bin/{library}"]
        return _in_packages(recipe, architecture, library)

    pooled = [_with_pooled_heap(find(each), architecture) for each in recipe["pooled"]]
    return [*pooled, *(each if each[0] == "-" else find(each) for each in recipe["linked"])]


def application_files(architecture: Architecture, name: str) -> dict[str, Path]:
    """Return its files by path in the guest. The toolchain's libraries are not among them."""
    if (recipe := Recipe(name))["files"]:
        return _packaged(recipe, architecture)
    if recipe.path(shredded.PATCH).exists():
        return _with_shreds(recipe, architecture)
    is_linked = recipe["pooled"] or recipe["linked"]
    return _built(recipe, architecture) if recipe["programs"] and not is_linked else {}
