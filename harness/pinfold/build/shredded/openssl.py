# SPDX-License-Identifier: MIT
"""OpenSSL's libcrypto with RSA and little else, linked into a small client."""

from pathlib import Path

from pinfold.build.shredded.recipe import ClangBuild, Recipe
from pinfold.build.upstream import LOCKED

# A shred can call neither assembly nor the thread library. "bulk" is most of the algorithms.
_DISABLED = """
    asm threads bulk shared pic module apps tests docs makedepend autoload-config
    dh ecx ml-dsa ml-kem slh-dsa http sock quic tls dtls secure-memory rfc3779 ocb
"""
_TARGETS = {"arm": "linux-generic32", "x86": "linux-generic64"}


def _configure(cross: ClangBuild, tree: Path) -> None:
    options = [f"no-{name}" for name in _DISABLED.split()]
    cross.run(tree, "perl", "Configure", _TARGETS[cross.architecture.name], *options)


def _make(cross: ClangBuild, tree: Path) -> list[Path]:
    variables = cross.variables
    cross.make(tree, "build_generated")
    cross.make(tree, "libcrypto.a")
    # By make's own rule for a program of one file.
    client = [f"CFLAGS={variables['CFLAGS']} -Iinclude", "LDLIBS=libcrypto.a", "rsa-check"]
    cross.make(tree, "--file=/dev/null", "--always-make", *client)
    return [tree / "rsa-check"]


RECIPE = Recipe(LOCKED["OpenSSL"], _configure, _make)
