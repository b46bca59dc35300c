# SPDX-License-Identifier: MIT
"""The libraries that code in a compartment can use. Code outside gets the very same archives."""

import base64
import re
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pinfold.build import cache, sysroot, upstream, worktree
from pinfold.build.compiler import OWN_FLAGS, cc, key_for
from pinfold.build.steps import step
from pinfold.spec.architecture import Architecture
from pinfold.support import console
from pinfold.support.sources import source

MBEDTLS, ZLIB = upstream.LOCKED["MbedTLS"], upstream.LOCKED["zlib"]
# Keys of Mbed TLS's own tests, which are no secret.
ISSUERS = {"example": "server1.key", "stranger": "server2.key"}
# An RSA-1024 key, as in the Salus paper, and its certificate.
_SERVER = {"server_key.bin": "server9.key", "server_certificate.bin": "server9-sha256.crt"}

_MBEDTLS_PARTS = """aes asn1parse asn1write bignum bignum_core cipher cipher_wrap constant_time gcm
md oid pk pk_wrap pkparse platform_util rsa rsa_alt_helpers sha256 ssl_ciphersuites ssl_client
ssl_msg ssl_tls ssl_tls12_client ssl_tls12_server x509 x509_crt"""
_ZLIB_PARTS = "adler32 crc32 deflate inffast inflate inftrees trees zutil"
_USES = {
    MBEDTLS: re.compile(r"<mbedtls/|\bsalus_authenticate(_caller)?\s*\("),
    ZLIB: re.compile(r"<zlib\.h>"),
}


def upstreams(text: str) -> list[upstream.Upstream]:
    """Those that this source text needs."""
    return [each for each, sign in _USES.items() if sign.search(text)]


def _der(pem: Path) -> bytes:
    return base64.b64decode(pem.read_text().split("-----")[2])


def _take(folder: Path, names: str, into: Path) -> None:
    """Those C files, and every header beside them."""
    into.mkdir()
    for path in [*folder.glob("*.h"), *(folder / f"{name}.c" for name in names.split())]:
        shutil.copy(path, into)


def unpacked(which: upstream.Upstream) -> Path:
    """Holds include and library, with no more than is used; and Mbed TLS's test keys."""
    tarball, config = upstream.fetch(which), source("guest-userland/libsalus/mbedtls/config.h")

    def build(into: Path) -> None:
        with tempfile.TemporaryDirectory(dir=into) as work:
            tree = worktree.unpack(tarball, Path(work), f"Unpacking {which.name}")
            if which is ZLIB:
                _take(tree, _ZLIB_PARTS, into / "library")
                _take(tree, "", into / "include")
                return
            _take(tree / "library", _MBEDTLS_PARTS, into / "library")
            (tree / "include").rename(into / "include")
            shutil.copy(config, into / "include/mbedtls/mbedtls_config.h")
            data = tree / "framework/data_files"
            for name, file in ISSUERS.items():
                shutil.copy(data / file, into / f"{name}.pem")
            for name, file in _SERVER.items():
                (into / name).write_bytes(_der(data / file))

    key = cache.digest(tarball.sha256, config)
    return cache.artefact(f"{which.package}-parts", key, build)


def search_flags(which: upstream.Upstream) -> list[str]:
    """For its headers, and for the assembler to find its keys."""
    return [f"-I{unpacked(which)}/include", f"-Wa,-I{unpacked(which)}"]


@dataclass(frozen=True)
class Libraries:
    architecture: Architecture

    @property
    def own(self) -> Path:
        """Holds libsalus.a, and what only a compartment gets: libinside.a and image.ld."""
        return sysroot.folder(self.architecture) / "lib/libsalus"

    @property
    def flags(self) -> list[str]:
        """Return the compiler's flags for code in a compartment."""
        return sysroot.flags(self.architecture, "salus-compartment", "Cflags")

    def _archive(self, target: Path, files: Iterable[Path], *flags: str) -> None:
        with tempfile.TemporaryDirectory(dir=target.parent) as work:
            step(cc(self.architecture, *self.flags, *flags, "-c", *files), cwd=Path(work))
            objects = sorted(Path(work).glob("*.o"))
            step([f"{self.architecture.toolchain}ar", "rcsD", target, *objects])

    def _upstream(self, which: upstream.Upstream) -> Path:
        code = unpacked(which)

        def build(into: Path) -> None:
            with console.progress(f"Building {which.name} for {self.architecture.name}"):
                flags = f"-I{code}/include", f"-ffile-prefix-map={code}=."
                self._archive(into / "lib.a", sorted(code.glob("library/*.c")), *flags)

        key = key_for(self.architecture, self.flags, code.name)
        return cache.artefact(f"{which.package}-{self.architecture.name}", key, build) / "lib.a"

    def _authentication(self) -> Path:
        code, mbedtls = source("guest-userland/libsalus/mbedtls"), unpacked(MBEDTLS)

        def build(into: Path) -> None:
            self._archive(into / "lib.a", code.glob("*.c"), *OWN_FLAGS, f"-I{mbedtls}/include")

        key = key_for(self.architecture, self.flags, code, mbedtls.name)
        return cache.artefact("libsalus-reports", key, build) / "lib.a"

    def arguments(self, text: str) -> list[str | Path]:
        """To compile this source text and link it, after its own files."""
        needed = upstreams(text)
        found: list[str | Path] = [self._authentication()] if MBEDTLS in needed else []
        for each in needed:
            found += [*search_flags(each), self._upstream(each)]
        return [*found, self.own / "libsalus.a"]
