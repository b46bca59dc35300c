# SPDX-License-Identifier: MIT
"""A folder in which cc, ar and their kin are the guest's, to put first on a build's PATH."""

import os
import platform
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from pinfold.build import cache, libsmv
from pinfold.build.compiler import includes
from pinfold.build.sandbox import Sandbox
from pinfold.build.steps import tool_version
from pinfold.guest import toolchain
from pinfold.guest.userland import Userland
from pinfold.spec.architecture import Port
from pinfold.support.cache_root import cache_root

# By the variable that make's own rules use.
COMPILERS = {"CC": ("cc", "gcc", "clang"), "CXX": ("c++", "g++", "clang++")}
# For programs that the build itself runs. They override the Makefile's.
HOST_VARIABLES = [
    *(f"{name}=host-cc" for name in ("HOSTCC", "HOST_CC", "BUILD_CC", "CC_FOR_BUILD")),
    *(f"{name}=host-c++" for name in ("HOSTCXX", "HOST_CXX", "BUILD_CXX", "CXX_FOR_BUILD")),
]
# What the stand-in for a missing C++ compiler prints.
NO_CXX = "error: there is no C++ compiler for the guest"

_BINUTILS = ("ar", "as", "ld", "nm", "objcopy", "objdump", "ranlib", "readelf", "size", "strip")


def _wrapper() -> Path:
    return Path(str(files("pinfold") / "guest/guest-cc.sh"))


@dataclass(frozen=True)
class MakeTools:
    userland: Userland
    # From Compartments.arguments(): flags, and paths of libraries.
    compartments: Sequence[str | Path] = ()

    @property
    def _cxx(self) -> str:
        return f"{self.userland.architecture.toolchain}g++"

    def _libraries(self) -> dict[str, Sequence[str | Path]]:
        userland = self.userland
        archives = [each for each in self.compartments if isinstance(each, Path)]
        plain: list[str | Path] = [*archives, *userland.usual_libraries]
        views = plain
        if Port.VIEWS in userland.architecture.ports:
            views = [*libsmv.link_arguments(userland.architecture, userland.thread_views), *plain]
        static: list[str | Path] = ["-static", *(views if userland.thread_views else plain)]
        return {
            "static": plain if userland.variants or userland.is_dynamic else static,
            "views": ["-static", *views],
            "dynamic": plain,
        }

    def key_inputs(self) -> list[object]:
        libraries = [word for words in self._libraries().values() for word in words]
        cxx = shutil.which(self._cxx) and tool_version(self._cxx)
        code = [_wrapper(), Path(__file__), Path(toolchain.__file__)]
        return [*code, cxx, self._package_flags, *libraries, *self.compartments]

    @property
    def _package_flags(self) -> list[str]:
        return self.userland.packages.flags() if self.userland.packages else []

    def _object_cache(self) -> Path:
        """Return a folder for the objects that these tools make with the wrapper's own flags."""
        architecture = self.userland.architecture
        tools = [architecture.cc, f"{architecture.toolchain}as", *filter(shutil.which, [self._cxx])]
        flags = [each for each in self.compartments if isinstance(each, str)]
        key = cache.digest(*map(tool_version, tools), _wrapper(), Path(__file__), flags)
        (folder := cache_root() / "work" / f"objects-{key}").mkdir(parents=True, exist_ok=True)
        return folder

    def _search_paths(self) -> dict[str, str]:
        """Without packages, pkg-config has only what the host has for the guest's architecture."""
        if self.userland.packages:
            return self.userland.packages.environment()
        triplet = self.userland.architecture.toolchain.rstrip("-")
        is_hosts = triplet.startswith(platform.machine())
        return {} if is_hosts else {"PKG_CONFIG_LIBDIR": f"/usr/lib/{triplet}/pkgconfig"}

    def write(self, folder: Path, box: Sandbox) -> dict[str, str]:
        """Return the variables for make. The user's own is meant for the host."""
        architecture, hosts_path = self.userland.architecture, os.environ.get("PATH", os.defpath)
        folder.mkdir()
        wrapper = shutil.copy(_wrapper(), folder)

        def tool(name: str, *command: str | Path) -> None:
            # A compiler looks for the assembler on PATH.
            words = shlex.join(["env", f"PATH={hosts_path}", *map(str, command)])
            (folder / name).write_text(f'#!/bin/sh\nexec {words} "$@"\n')
            (folder / name).chmod(0o755)

        for names, real in zip(COMPILERS.values(), (architecture.cc, self._cxx), strict=True):
            missing = ["sh", "-c", f"echo '{NO_CXX}' >&2; exit 1", "-"]
            for name in (*names, real):
                tool(name, *(["sh", wrapper, real] if shutil.which(real) else missing))
            tool(f"host-{names[0]}", names[0])
        for name in (*_BINUTILS, "gcc-ar", "gcc-nm", "gcc-ranlib"):
            tool(name, f"{architecture.toolchain}{name}")
        # A Makefile may ask for these, which the wrapper adds anyway.
        for name in ("libshred.a", "libsmv.a", "libsmv_lib.a", "libsalus.a"):
            (folder / name).write_text("!<arch>\n")

        places = {box.root: "", box.work: ".", **dict.fromkeys(includes(), "pinfold")}
        flags: dict[str, Sequence[str | Path]] = {
            "compile": [
                *("-pthread", f"-L{folder}", "-Wl,--build-id=none"),
                *(each for each in self.compartments if isinstance(each, str)),
                *self._package_flags,
                *(f"-idirafter{each}" for each in includes()),
                *(f"-ffile-prefix-map={path}={name}" for path, name in places.items()),
            ],
            **{name: ["-xnone", *words] for name, words in self._libraries().items()},
        }
        for name, words in flags.items():
            # As gcc reads an @file.
            escaped = (re.sub(r"""([\s'"\\])""", r"\\\1", str(word)) for word in words)
            (folder / name).write_text("\n".join(escaped))
        (folder / "objects").write_text(f"{self._object_cache()}\n")
        (folder / "cross.ini").write_text(
            toolchain.meson_file(toolchain.meson_cross(self.userland, ""))
        )
        native = {"binaries": {"c": "host-cc", "cpp": "host-c++"}}
        (folder / "native.ini").write_text(toolchain.meson_file(native))
        return {
            **self._search_paths(),
            "PATH": f"{folder}:{hosts_path}",
            **{variable: names[0] for variable, names in COMPILERS.items()},
            **dict.fromkeys(("CFLAGS", "CXXFLAGS"), "-O2"),
            "LC_ALL": "C",
            "SOURCE_DATE_EPOCH": "0",
        }
