# SPDX-License-Identifier: MIT
"""OpenSSH's client and server, with their own cryptography in place of OpenSSL's."""

from pathlib import Path

from pinfold.build.shredded.recipe import ClangBuild, Recipe
from pinfold.build.upstream import Upstream

OPENSSH = Upstream(
    name="OpenSSH",
    package="openssh",
    kind="deb-src",
    suites=("trixie", "trixie-security"),
    series="1:10.0",
    locked_version="1:10.0p1-7+deb13u4",
    locked_sha256="021a2e709a0edf4250b1256bd5a9e500411a90dddabea830ed59cef90eb9d85c",
    release_url="https://cdn.openbsd.org/pub/OpenBSD/OpenSSH/portable/openssh-10.0p1.tar.gz",
    release_is_locked=True,
    patches="guest-userland/apps/patches/openssh.patch",
)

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


RECIPE = Recipe(OPENSSH, _configure, _make, _make_server)
