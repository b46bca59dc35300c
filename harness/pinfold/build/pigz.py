# SPDX-License-Identifier: MIT
"""pigz, the parallel gzip, with zlib linked in."""

from pathlib import Path

from pinfold.build.cross import CrossBuild
from pinfold.build.upstream import Upstream

PIGZ = Upstream(
    name="pigz",
    package="pigz",
    kind="deb-src",
    suites=("trixie",),
    series="2.",
    locked_version="2.8-1",
    locked_sha256="bec34f9d61e28b9b069da9efd53e73d22cd207a4798ed664832dc9b17aa486aa",
    release_url="https://zlib.net/pigz/pigz-2.8.tar.gz",
)
ZLIB = Upstream(
    name="zlib",
    package="zlib",
    kind="deb-src",
    suites=("trixie",),
    series="1:1.3.",
    locked_version="1:1.3.dfsg+really1.3.1-1+deb13u1",
    locked_sha256="60dd315c07f616887caa029408308a018ace66e3d142726a97db164b3b8f69fb",
    release_url="https://zlib.net/fossils/zlib-1.3.1.tar.gz",
)
SOURCES = (PIGZ, ZLIB)


def build(cross: CrossBuild) -> dict[str, Path]:
    pigz, zlib = map(cross.unpack, SOURCES)
    cross.run(zlib, "./configure", "--static")
    cross.make(zlib, "libz.a")
    # Only compression level 11 uses Zopfli.
    flags = f"CFLAGS={cross.variables['CFLAGS']} -I{zlib} -DNOZOPFLI"
    cross.make(pigz, f"CC={cross.architecture.cc}", flags, "ZOP=", f"LIBS={zlib}/libz.a -pthread")
    return {"bin/pigz": pigz / "pigz"}
