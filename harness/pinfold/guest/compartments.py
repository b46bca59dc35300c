# SPDX-License-Identifier: MIT
"""Makes what a C file declares with <salus.h>: images, issuers' keys and security reports."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path

from pinfold.build import cache, libsalus, sysroot
from pinfold.build.compiler import cc, key_for
from pinfold.build.libsalus import Libraries
from pinfold.build.steps import step
from pinfold.build.upstream import Upstream
from pinfold.guest.users_c import UsersC
from pinfold.spec.architecture import Architecture, Port
from pinfold.support.errors import InputError

# Of struct salus_shape, and of two fields of struct salus_report.
_SHAPE_BYTES, _SUBJECT_BYTES, _KEY_BYTES = 92, 32, 256
_NEW_KEY = "Make one with: openssl genrsa -out issuer.pem 2048"
_FORMS = {
    "IMAGE": 'name, "file.c"',
    "ISSUER": 'name, "key"',
    "REPORT": 'name, image, "subject", "key"',
}
# With this flag, the preprocessor leaves the declarations in its output.
KEEP_DECLARATIONS = "-DSALUS_KEEP_DECLARATIONS_"
_STRING = r'"(?:\\.|[^"\\\n])*"'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?\*/", re.DOTALL)
# A string is matched first, so that what it quotes is not taken for a declaration.
_DECLARATION = re.compile(
    rf"""'(?:\\.|[^'\\\n])'|{_STRING}|\bSALUS_({"|".join(_FORMS)})\s*\(([^;]*)\)\s*;"""
)
_LINE_MARKER = re.compile(rf"(?m)^# \d+ ({_STRING}).*\n")
_DIRECTIVE = re.compile(r"\s*#\s*(if|el|endif)(\s+0\s*$)?")
_INCLUDE = re.compile(r'(?m)^\s*#\s*include\s*"([^"]+)"')
_USES_SALUS = re.compile(r'[<"]salus(_compartment)?\.h[>"]')


@dataclass(frozen=True)
class _Declaration:
    file: Path
    kind: str
    name: str
    arguments: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.file.name}: SALUS_{self.kind}({self.name}, ...)"

    @property
    def path(self) -> Path | None:
        """Its source file, or its issuer's key unless that is built in."""
        named = self.arguments[-1]
        if self.kind != "IMAGE" and named in libsalus.ISSUERS:
            return None
        if not (path := self.file.parent / named).is_file():
            others = "" if self.kind == "IMAGE" else f", or one of {', '.join(libsalus.ISSUERS)}"
            raise InputError(f"{self}: there is no {path}. Name a file from that folder{others}")
        return path.resolve()


def _code(file: Path) -> str:
    """Return what the compiler may see with some flags: all but comments and blocks of #if 0."""
    text = _COMMENT.sub(lambda match: match[1] or " ", file.read_text(errors="replace"))
    # The depth counts the conditionals that are open, from an #if 0 inwards.
    kept, depth = [], 0
    for line in text.splitlines(keepends=True):
        if match := _DIRECTIVE.match(line):
            if match[1] == "if" and (depth or match[2]):
                depth += 1
            elif depth == 1 or (depth and match[1] == "endif"):
                depth -= 1
        if not depth:
            kept.append(line)
    return "".join(kept)


def _texts(files: Sequence[Path]) -> dict[Path, str]:
    """Return the code of these files, and of the files that they include by a relative name."""
    found: dict[Path, str] = {}
    pending = list(files)
    while pending:
        if (file := pending.pop(0).resolve()) not in found and file.is_file():
            found[file] = _code(file)
            pending += [file.parent / name for name in _INCLUDE.findall(found[file])]
    return found


def _by_file(preprocessed: str, folder: Path) -> Iterator[tuple[Path, str]]:
    """Split the output of a preprocessor that ran in `folder` by the file that it came from."""
    _, *parts = _LINE_MARKER.split(preprocessed)
    for name, pieces in groupby(zip(parts[::2], parts[1::2], strict=True), itemgetter(0)):
        if "SALUS_" in (text := "".join(piece for _, piece in pieces)):
            yield (folder / re.sub(r"\\(.)", r"\1", name[1:-1])).resolve(), text


def code_of(file: Path) -> str:
    """Return all the code of a program's file, with that of the files that it includes."""
    return "".join(_texts([file]).values())


def _declarations(texts: Iterable[tuple[Path, str]]) -> Iterator[_Declaration]:
    names = set()
    for file, text in texts:
        for kind, inside in filter(any, _DECLARATION.findall(text)):
            parts = (r'"([^"]*)"' if '"' in each else r"(\w+)" for each in _FORMS[kind].split(", "))
            if not (match := re.fullmatch(r"\s*,\s*".join(parts), inside.strip())):
                raise InputError(
                    f"{file.name}: write SALUS_{kind}({_FORMS[kind]}), with each string in one "
                    "piece, and in a project with no macro"
                )
            each = _Declaration(file, kind, match[1], match.groups()[1:])
            if each.name in names:
                raise InputError(f"{each}: that name is declared twice. Choose another")
            names.add(each.name)
            yield each


def _modulus(key: Path) -> bytes:
    half = ["-pubin"] if b"PUBLIC KEY-----" in key.read_bytes() else ["-passin", "pass:"]
    try:
        command = ["openssl", "rsa", "-in", str(key), *half, "-noout", "-modulus", "-text"]
        text = step(command, blame=InputError)
    except InputError:
        raise InputError(f"{key} is no RSA key in PEM without a password. {_NEW_KEY}") from None
    modulus = int(re.findall(r"Modulus=(\w+)", text)[0], 16)
    if modulus.bit_length() != 8 * _KEY_BYTES or "Exponent: 65537 " not in text:
        raise InputError(f"{key} must have 2048 bits and the exponent 65537. {_NEW_KEY}")
    return modulus.to_bytes(_KEY_BYTES)


def _write_report(target: Path, image: bytes, subject: str, key: Path) -> None:
    digests = (hashlib.sha256(each).digest() for each in (_modulus(key), image))
    body = subject.encode().ljust(_SUBJECT_BYTES, b"\0") + b"".join(digests) + image[:_SHAPE_BYTES]
    signature = target.with_suffix(".signature")
    target.write_bytes(body)
    try:
        options = ["-sign", str(key), "-sigopt", "rsa_padding_mode:pkcs1", "-out", str(signature)]
        step(["openssl", "dgst", "-sha256", *options, target], blame=InputError)
    except InputError:
        problem = f"{key} cannot sign a report: it is a public key, or one for PSS alone"
        raise InputError(f"{problem}. {_NEW_KEY}") from None
    target.write_bytes(body + signature.read_bytes())
    signature.unlink()


def included(files: Sequence[Path]) -> list[Path]:
    """Those files, and all that they include by a relative name."""
    return list(_texts(files))


def outside_files(project: Sequence[Path]) -> list[Path]:
    """If a project has compartments, its C files that are not one."""
    code = {path: _code(path) for path in project if path.suffix in (".c", ".h")}
    if not any(map(_USES_SALUS.search, code.values())):
        return []
    return [p for p, text in code.items() if p.suffix == ".c" and "SALUS_ENTRIES" not in text]


def upstreams(file: Path) -> list[Upstream]:
    """Return the other projects whose headers this file includes, if it uses <salus.h>."""
    text = "".join(_texts([file]).values())
    return libsalus.upstreams(text) if _USES_SALUS.search(text) else []


@dataclass(frozen=True)
class Compartments:
    architecture: Architecture
    # For the program and its compartments.
    flags: tuple[str, ...] = ()
    # The compartments whose images are being built around this.
    within: tuple[Path, ...] = ()

    def arguments(self, files: Sequence[Path]) -> list[str | Path]:
        """To compile and link these files, after their names. None unless they use <salus.h>."""
        return self._arguments(files, chain.from_iterable(map(self._declared, files)))

    def project_arguments(self, files: Sequence[Path]) -> list[str | Path]:
        """As arguments(). Only the Makefile knows the flags, so the files are not preprocessed."""
        return self._arguments(files, _declarations(_texts(files).items()))

    def _preprocessed(self, file: Path) -> str:
        """Return an empty text if the file does not use <salus.h>."""
        if not _USES_SALUS.search("".join(_texts([file]).values())):
            return ""
        search = [flag for each in upstreams(file) for flag in libsalus.search_flags(each)]
        return self._source(file, *headers(search)).preprocessed(KEEP_DECLARATIONS)

    def _declared(self, file: Path) -> Iterator[_Declaration]:
        return _declarations(_by_file(self._preprocessed(file), file.parent))

    def _arguments(self, files: Sequence[Path], found: Iterable[_Declaration]) -> list[str | Path]:
        if not _USES_SALUS.search(text := "".join(_texts(files).values())):
            return []
        if reason := self.architecture.why_not(Port.COMPARTMENTS):
            raise InputError(reason)
        declared = list(dict.fromkeys(found))
        images = {each.name: self._image(each) for each in declared if each.kind == "IMAGE"}
        keys = {each.name: self._key(each) for each in declared if each.kind != "IMAGE"}

        def build(into: Path) -> None:
            for each in declared:
                target = into / f"{each.name}.salus-embed"
                if each.kind == "IMAGE":
                    target.write_bytes(images[each.name].read_bytes())
                elif each.kind == "ISSUER":
                    target.write_bytes(_modulus(keys[each.name]))
                else:
                    image, subject, _ = each.arguments
                    if image not in images:
                        raise InputError(f"{each}: there is no SALUS_IMAGE({image}, ...) to sign")
                    if len(subject.encode()) >= _SUBJECT_BYTES:
                        raise InputError(f"{each}: shorten the subject to 31 bytes")
                    _write_report(target, images[image].read_bytes(), subject, keys[each.name])

        described = [(each.kind, each.name, each.arguments) for each in declared]
        key = cache.digest(described, *images.values(), *keys.values())
        folder = cache.artefact("compartments", key, build)
        return [f"-Wa,-I{folder}", *Libraries(self.architecture).arguments(text)]

    def _key(self, declared: _Declaration) -> Path:
        return (
            declared.path or libsalus.unpacked(libsalus.MBEDTLS) / f"{declared.arguments[-1]}.pem"
        )

    def _inside(self, declared: _Declaration) -> tuple[Path, "Compartments"]:
        file = declared.path
        assert file
        if file in self.within:
            raise InputError(f"{declared}: {file.name} would contain its own image")
        return file, replace(self, within=(*self.within, file))

    def _source(self, file: Path, *flags: str) -> UsersC:
        inside = Libraries(self.architecture).flags if self.within else ()
        return UsersC(file, cc(self.architecture, *inside, *self.flags, *flags))

    def _image(self, declared: _Declaration) -> Path:
        file, inner = self._inside(declared)
        if not any("SALUS_ENTRIES" in text for text in _texts([file]).values()):
            raise InputError(f"{declared}: {file.name} has no entry point. Add SALUS_ENTRIES(...)")
        text = inner._preprocessed(file)
        arguments = inner._arguments([file], _declarations(_by_file(text, file.parent)))
        libraries = Libraries(self.architecture)
        script = libraries.own / "image.ld"
        link = sysroot.flags(self.architecture, "salus-compartment", "Libs")
        parts = [script, libraries.own / "libinside.a", *arguments]

        def build(into: Path) -> None:
            places = [f"-T{script}", f"-L{libraries.own}", "-o", str(into / "image.elf")]
            inner._source(file).compile("-xnone", *places, *arguments, *link)
            objcopy = f"{self.architecture.toolchain}objcopy"
            step([objcopy, "-Obinary", into / "image.elf", into / "image"])
            image = (into / "image").read_bytes()
            if len(image) != int.from_bytes(image[:4], "little"):
                raise InputError(
                    f"{declared}: a compartment cannot have sections of its own naming"
                )

        code = inner._source(file, *headers(arguments)).identity(text)
        key = key_for(self.architecture, libraries.flags, self.flags, link, code, *parts)
        return cache.artefact("compartment", key, build) / "image"

    def sources(self, file: Path, *, in_project: bool = False) -> list[Path]:
        """The user's own files that go into the compartments and reports of this one."""
        found = []
        for each in _declarations(_texts([file]).items()) if in_project else self._declared(file):
            if each.kind == "IMAGE":
                image, inner = self._inside(each)
                found += inner._source(image, *headers(inner.arguments([image]))).sources()
                found += inner.sources(image)
            elif each.path:
                found.append(each.path)
        return found


def headers(arguments: Sequence[str | Path]) -> list[str]:
    """Return those of Compartments.arguments() that a compiler needs. Headers are the system's."""
    words = [str(word) for word in arguments if str(word).startswith(("-I", "-Wa,"))]
    return [re.sub("^-I", "-isystem", word) for word in words]
