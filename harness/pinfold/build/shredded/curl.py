# SPDX-License-Identifier: MIT
"""curl with libcurl linked in: HTTP with Digest authentication, and no TLS."""

from pathlib import Path

from pinfold.build.shredded.recipe import ClangBuild, Recipe
from pinfold.build.upstream import Upstream

CURL = Upstream(
    name="curl",
    package="curl",
    kind="deb-src",
    suites=("trixie", "trixie-security"),
    series="8.14.",
    locked_version="8.14.1-2+deb13u7",
    locked_sha256="6766ada7101d292b42b8b15681120acd68effa4a9660935853cf6d61f0d984d4",
    release_url="https://curl.se/download/curl-8.14.1.tar.gz",
    release_is_locked=True,
    patches="guest-userland/apps/patches/curl.patch",
)

_DISABLED = """
    shared dependency-tracking docs manual libcurl-option threaded-resolver ipv6 unix-sockets
    ftp file ipfs ldap rtsp proxy dict telnet tftp pop3 imap smb smtp gopher mqtt websockets
    basic-auth bearer-auth kerberos-auth negotiate-auth aws ntlm sha512-256
    cookies doh mime form-api alt-svc hsts
"""
_WITHOUT = "ssl zlib brotli zstd libpsl libidn2 nghttp2 librtmp libgsasl"


def _configure(cross: ClangBuild, tree: Path) -> None:
    options = [f"--disable-{name}" for name in _DISABLED.split()]
    cross.autoconf(tree, *options, *(f"--without-{name}" for name in _WITHOUT.split()))


def _make(cross: ClangBuild, tree: Path) -> list[Path]:
    cross.make(tree / "lib", "libcurl.la")
    cross.make(tree / "src", "curl")
    return [tree / "src/curl"]


RECIPE = Recipe(CURL, _configure, _make)
