# SPDX-License-Identifier: MIT
"""lighttpd, with authentication in plug-ins."""

from pathlib import Path

from pinfold.build.shredded.recipe import ClangBuild, Recipe
from pinfold.build.upstream import LOCKED

_PLUGINS = ["mod_auth", "mod_authn_file"]
_SETTINGS = {
    # Naming the system makes it a cross build, even for an x86 guest.
    "CMAKE_SYSTEM_NAME": "Linux",
    "CMAKE_BUILD_TYPE": "None",
    "WITH_PCRE2": "OFF",
    "WITH_ZLIB": "OFF",
    # On an x86 host, the x86 toolchain also sees the host's own libraries.
    **dict.fromkeys(("HAVE_CRYPT_H", "HAVE_LIBCRYPT", "HAVE_CRYPT", "HAVE_CRYPT_R"), "0"),
}


def _configure(cross: ClangBuild, tree: Path) -> None:
    settings = [f"-D{name}={value}" for name, value in _SETTINGS.items()]
    cross.run(tree, "cmake", "-S.", "-Bout", "-GUnix Makefiles", *settings)


def _make(cross: ClangBuild, tree: Path) -> list[Path]:
    # The patch edits CMakeLists.txt, and to read that again is no part of the time of make.
    cross.run(tree, "cmake", "out")
    cross.make(tree / "out", "lighttpd", *_PLUGINS)
    names = ["lighttpd", *(f"{name}.so" for name in _PLUGINS)]
    return [tree / "out/build" / name for name in names]


RECIPE = Recipe(LOCKED["lighttpd"], _configure, _make)
