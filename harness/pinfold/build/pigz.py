# SPDX-License-Identifier: MIT
"""pigz, the parallel gzip, with zlib linked in."""

from pathlib import Path

from pinfold.build.cross import CrossBuild
from pinfold.build.upstream import LOCKED

SOURCES = (LOCKED["pigz"], LOCKED["zlib"])


def build(cross: CrossBuild) -> dict[str, Path]:
    pigz, zlib = map(cross.unpack, SOURCES)
    cross.run(zlib, "./configure", "--static")
    cross.make(zlib, "libz.a")
    # Only compression level 11 uses Zopfli.
    flags = f"CFLAGS={cross.variables['CFLAGS']} -I{zlib} -DNOZOPFLI"
    cross.make(pigz, f"CC={cross.architecture.cc}", flags, "ZOP=", f"LIBS={zlib}/libz.a -pthread")
    return {"bin/pigz": pigz / "pigz"}
