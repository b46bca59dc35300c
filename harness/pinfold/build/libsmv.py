# SPDX-License-Identifier: MIT
"""Where the library of secure memory views is, for static programs and to preload."""

from pathlib import Path

from pinfold.build import sysroot
from pinfold.spec.architecture import Architecture

# By their paths in a sysroot. guest-userland/libsmv/meson.build describes them.
STATIC = "lib/libsmv/libsmv.o"
AUTOMATIC = "lib/libsmv/automatic.o"
PRELOAD = "lib/libsmv.so"


def link_arguments(architecture: Architecture, automatic: bool = False) -> list[str | Path]:
    """To follow the program's own objects in a static link."""
    built = sysroot.folder(architecture)
    wraps = (built / "lib/libsmv/wrap.args").read_text().replace("-Wl", "").split()
    parts = [STATIC, "lib/libsmv_lib.a", *([AUTOMATIC] if automatic else [])]
    # On ARM, a stack trace needs tables that the compiler does not make by default.
    return [*(built / name for name in parts), "".join(["-Wl", *wraps]), "-funwind-tables"]
