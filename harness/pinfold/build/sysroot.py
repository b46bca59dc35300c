# SPDX-License-Identifier: MIT
"""Runs the Meson build in guest-userland, and keeps what it installs."""

import importlib.metadata
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from pinfold.build import cache, upstream, worktree
from pinfold.build.compiler import c_library
from pinfold.build.steps import jobs, step, tool_version
from pinfold.spec.architecture import Architecture
from pinfold.support import console
from pinfold.support.memo import per_command
from pinfold.support.sources import source

# In a sysroot: the programs that only the harness starts.
HELPERS = "libexec/pinfold"

# In guest-userland: what Meson reads once, what it always reads, and what the default parts add.
_SETTINGS = ("meson.build", "meson.options", "cross")
_LIBRARIES = ("arch", "include", "libshred", "libsmv", "libsalus", "../guest-kernel/uapi")
_DEFAULT = ("init", "workloads", "apps/probe", "apps/common")
_MESON = (sys.executable, "-m", "mesonbuild.mesonmain")
# The user's flags are meant for the host.
_ENVIRONMENT = dict.fromkeys(("CFLAGS", "CPPFLAGS", "LDFLAGS"), "")


def install(
    architecture: Architecture,
    kind: str,
    folders: Sequence[str],
    options: Sequence[str] = (),
    upstreams: Sequence[upstream.Upstream] = (),
) -> Path:
    """Return the prefix that Meson has installed to.

    `folders` are those of guest-userland that it reads with these options, besides the libraries.
    Each upstream project is unpacked, and named in the option that has its name.
    """
    paths = {name: source(f"guest-userland/{name}") for name in (*_SETTINGS, *_LIBRARIES, *folders)}
    tarballs = {each.name.lower(): upstream.fetch(each) for each in upstreams}
    hashes = [each.sha256 for each in tarballs.values()]
    base = cache.digest(tool_version(architecture.cc), c_library(architecture), options, hashes)

    def build(into: Path) -> None:
        files = {Path(name): path for name, path in paths.items() if path.is_file()}
        for name, path in paths.items():
            files |= {name / inner: file for inner, file in cache.files_under(path).items()}
        # A change to any of these needs a new setup. After any other, Ninja builds what it must.
        meson = _MESON, importlib.metadata.version("meson")
        setup = cache.digest(base, meson, list(files), Path(__file__), *map(paths.get, _SETTINGS))
        with (
            cache.work_folder(f"{kind}-{architecture.name}-{setup}") as work,
            console.progress(f"Building the {kind} for {architecture.name}"),
        ):
            tree, objects = work / "guest-userland", work / "objects"
            worktree.copy_changed(files, tree)
            if not (objects / "build.ninja").exists():
                shutil.rmtree(objects, ignore_errors=True)
                words = [f"--cross-file={tree}/cross/{architecture.name}.ini", "--prefix=/"]
                for name, tarball in tarballs.items():
                    (work / name).mkdir(exist_ok=True)
                    unpacked = worktree.unpack(tarball, work / name, f"Unpacking {name}")
                    words.append(f"-D{name}={unpacked}")
                step([*_MESON, "setup", *words, *options, objects, tree], env=_ENVIRONMENT)
            step(["ninja", jobs()], cwd=objects)
            step([*_MESON, "install", "--no-rebuild", "--destdir", into], cwd=objects)

    return cache.artefact(f"{kind}-{architecture.name}", cache.digest(base, *paths.values()), build)


@per_command
def folder(architecture: Architecture) -> Path:
    """Return the sysroot, which holds the libraries, init and the built-in workloads."""
    return install(architecture, "userland", _DEFAULT)


@per_command
def _without_driver(architecture: Architecture) -> Path:
    folders = ["libshred-user", "../models/policy"]
    return install(architecture, "user-mode-library", folders, ["-Dparts=user_mode"])


def libshred(architecture: Architecture, *, user_mode: bool = False) -> Path:
    if user_mode:
        return _without_driver(architecture) / "lib/libshred-user.a"
    return folder(architecture) / "lib/libshred.a"


def flags(architecture: Architecture, package: str, field: str) -> list[str]:
    """Return the Cflags or Libs of a .pc file, less those that name a file in the sysroot."""
    text = (folder(architecture) / f"lib/pkgconfig/{package}.pc").read_text()
    return [word for word in re.findall(rf"(?m)^{field}:(.*)", text)[0].split() if "$" not in word]
