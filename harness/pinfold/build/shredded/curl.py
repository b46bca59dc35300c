# SPDX-License-Identifier: MIT
"""curl with libcurl linked in: HTTP with Digest authentication, and no TLS."""

from pathlib import Path

from pinfold.build.shredded.recipe import ClangBuild, Recipe
from pinfold.build.upstream import LOCKED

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


RECIPE = Recipe(LOCKED["curl"], _configure, _make)
