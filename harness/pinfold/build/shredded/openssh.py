# SPDX-License-Identifier: MIT
"""OpenSSH's client and server, with their own cryptography in place of OpenSSL's."""

from pathlib import Path

from pinfold.build.shredded.recipe import ClangBuild, Recipe
from pinfold.build.upstream import LOCKED

_OPTIONS = [
    *(
        f"--without-{name}"
        for name in ("openssl", "zlib", "hardening", "stackprotect", "retpoline", "pie")
    ),
    *(f"--disable-{name}" for name in ("lastlog", "utmp", "utmpx", "wtmp", "wtmpx", "pkcs11")),
    "--disable-security-key",
    # The guest's kernel has no seccomp.
    "--with-sandbox=no",
    "--with-privsep-user=nobody",
    "--with-privsep-path=/tmp/empty",
    "--libexecdir=/bin/vanilla",
]
# On an x86 host, the x86 toolchain also sees the host's own libraries.
_ANSWERS = {"ac_cv_lib_crypt_crypt": "no", "ac_cv_header_crypt_h": "no"}
_SERVER = ["sshd", "sshd-session", "sshd-auth"]


def _configure(cross: ClangBuild, tree: Path) -> None:
    cross.autoconf(tree, *_OPTIONS, answers=_ANSWERS)


def _make(cross: ClangBuild, tree: Path) -> list[Path]:
    cross.make(tree, "ssh")
    return [tree / "ssh"]


def _make_server(cross: ClangBuild, tree: Path) -> list[Path]:
    cross.make(tree, *_SERVER, "SSHDLIBS=no-crypt.c")
    return [tree / name for name in _SERVER]


RECIPE = Recipe(LOCKED["OpenSSH"], _configure, _make, _make_server)
