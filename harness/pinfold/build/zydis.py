# SPDX-License-Identifier: MIT
"""Zydis, the x86 decoder and encoder, as a static library for the monitor."""

import inspect
import shutil
import tempfile
from pathlib import Path

from pinfold.build import cache, upstream
from pinfold.build.cross import CrossBuild
from pinfold.build.steps import tool_version
from pinfold.build.upstream import Upstream
from pinfold.spec.architecture import X86
from pinfold.support import console

ZYDIS = Upstream(
    name="Zydis",
    package="zydis",
    kind="deb-src",
    suites=("trixie",),
    series="4.",
    locked_version="4.1.1-1",
    locked_sha256="dcc31180a31e7f568d79d55f8181bd961981559a5666bf6fac43a69ad8b406bf",
    release_url="https://github.com/zyantific/zydis/archive/refs/tags/v4.1.1.tar.gz",
)
# Only its headers are needed.
ZYCORE = Upstream(
    name="Zycore",
    package="zycore-c",
    kind="deb-src",
    suites=("trixie",),
    series="1.",
    locked_version="1.5.2-1",
    locked_sha256="828f2e2e502c4a339c53162b865afd13de80fdfa068a9ba18032e743243027ea",
    release_url="https://github.com/zyantific/zycore-c/archive/refs/tags/v1.5.2.tar.gz",
)
_PARTS = [
    "Decoder",
    "DecoderData",
    "Encoder",
    "EncoderData",
    "Mnemonic",
    "Register",
    "SharedData",
    "Utils",
]
_FLAGS = ["-O2", "-DNDEBUG", "-DZYDIS_STATIC_BUILD", "-DZYCORE_STATIC_BUILD"]


def provenance() -> dict[str, dict[str, str]]:
    return {each.name.lower(): upstream.fetch(each).provenance() for each in (ZYDIS, ZYCORE)}


def folder() -> Path:
    """Holds include/ and libZydis.a."""

    def build(into: Path) -> None:
        with console.progress("Building Zydis"), tempfile.TemporaryDirectory(dir=into) as work:
            cross = CrossBuild(X86, Path(work))
            zydis, zycore = map(cross.unpack, (ZYDIS, ZYCORE))
            for tree in (zydis, zycore):
                shutil.copytree(tree / "include", into / "include", dirs_exist_ok=True)
            files = [f"src/{part}.c" for part in _PARTS]
            cross.run(zydis, X86.cc, *_FLAGS, f"-I{into}/include", "-Isrc", "-c", *files)
            objects = [f"{part}.o" for part in _PARTS]
            cross.run(zydis, cross.variables["AR"], "rcsD", into / "libZydis.a", *objects)

    key = cache.digest(provenance(), tool_version(X86.cc), Path(inspect.getfile(CrossBuild)))
    return cache.artefact("zydis", key, build)
