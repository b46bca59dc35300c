# SPDX-License-Identifier: MIT
"""Describes the guest's toolchain to CMake and Meson, in the sandbox or for one's own build."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from pinfold.build import cache
from pinfold.build.compiler import includes
from pinfold.guest.userland import Userland


def cmake_settings(userland: Userland, *, is_cross: bool) -> dict[str, str]:
    architecture, packages = userland.architecture, userland.packages
    triplet = architecture.toolchain.rstrip("-")
    settings = {"CMAKE_LIBRARY_ARCHITECTURE": triplet}
    if is_cross:
        settings |= {"CMAKE_SYSTEM_NAME": "Linux", "CMAKE_SYSTEM_PROCESSOR": architecture.processor}
    if is_cross or packages:
        roots = [*([str(packages.root)] if packages else []), f"/usr/{triplet}"]
        settings["CMAKE_FIND_ROOT_PATH"] = ";".join(roots)
        settings["CMAKE_FIND_ROOT_PATH_MODE_PROGRAM"] = "NEVER"
        # With packages on a host of the guest's kind, the C library is the host's own.
        for kind in ("LIBRARY", "INCLUDE", "PACKAGE"):
            settings[f"CMAKE_FIND_ROOT_PATH_MODE_{kind}"] = "ONLY" if is_cross else "BOTH"
    return settings


def meson_file(sections: Mapping[str, Mapping[str, object]]) -> str:
    """Python spells a text and a list of texts as Meson does."""
    return "".join(
        f"[{section}]\n" + "".join(f"{name} = {value!r}\n" for name, value in values.items())
        for section, values in sections.items()
    )


def meson_cross(userland: Userland, prefix: str) -> dict[str, Mapping[str, object]]:
    """`prefix` comes before the name of each tool."""
    family = userland.architecture.toolchain.partition("-")[0]
    tools = {"c": "gcc", "cpp": "g++", "ar": "ar", "strip": "strip"}
    return {
        "binaries": {name: prefix + tool for name, tool in tools.items()}
        | {"pkg-config": "pkg-config"},
        "host_machine": {
            "system": "linux",
            "cpu_family": family,
            "cpu": userland.architecture.processor,
            "endian": "little",
        },
    }


def _cmake_file(userland: Userland, compiling: Sequence[str], linking: Sequence[str]) -> str:
    settings = cmake_settings(userland, is_cross=True)
    for language, tool in (("C", "gcc"), ("CXX", "g++")):
        settings[f"CMAKE_{language}_COMPILER"] = userland.architecture.toolchain + tool
        settings[f"CMAKE_{language}_FLAGS_INIT"] = shlex.join(compiling)
        settings[f"CMAKE_{language}_STANDARD_LIBRARIES_INIT"] = shlex.join(linking)
    return "".join(f"set({name} [[{value}]])\n" for name, value in settings.items())


def for_own_build(userland: Userland) -> dict[str, object]:
    """Return the compiler, its flags, and files that hold the same for CMake and Meson."""
    architecture, packages = userland.architecture, userland.packages
    compiling = ["-pthread", *(f"-I{folder}" for folder in includes())]
    compiling += packages.flags() if packages else []
    linking = list(map(str, userland.usual_libraries))

    def write(into: Path) -> None:
        (into / "toolchain.cmake").write_text(_cmake_file(userland, compiling, linking))
        options = {f"{language}_args": compiling for language in ("c", "cpp")}
        options |= {f"{language}_link_args": [*compiling, *linking] for language in ("c", "cpp")}
        sections = meson_cross(userland, architecture.toolchain) | {"built-in options": options}
        if packages:
            found = packages.environment()["PKG_CONFIG_LIBDIR"].split(":")
            sections["properties"] = {"sys_root": str(packages.root), "pkg_config_libdir": found}
        (into / "cross.ini").write_text(meson_file(sections))

    folder = cache.artefact("toolchain", cache.digest(architecture.name, compiling, linking), write)
    return {
        "cc": architecture.cc,
        "cflags": shlex.join(compiling),
        "libs": shlex.join(linking),
        "cmake toolchain": folder / "toolchain.cmake",
        "meson cross file": folder / "cross.ini",
        "packages": packages and packages.root,
    }
