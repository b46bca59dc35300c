# SPDX-License-Identifier: MIT
"""Tells the models where the guest's functions lie. qemu-patches/plugin/functions.h reads it."""

import io
import itertools
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.constants import P_FLAGS
from elftools.elf.elffile import ELFFile

from pinfold.boot.guest import Guest
from pinfold.build import elf
from pinfold.build.steps import step
from pinfold.guest.filesystem import unpacked
from pinfold.spec.architecture import ARM, Architecture
from pinfold.support.errors import SetupError

KERNEL = "kernel"
# A symbol that has no size reaches to the next, if that is no further than this.
_MAX_UNSIZED_BYTES = 1 << 16
# A row of readelf's: the address, the size, the section's number and the name.
_SYMBOL = re.compile(r"(?m)^ *\d+: (\w+) +(\w+) I?FUNC +\w+ +\w+ +(\d+) ([^@\n]+)")

# An address, a size and a name.
_Symbol = tuple[int, int, str]


@dataclass(frozen=True)
class Code:
    """The kernel, an executable, a library, or one section of a module."""

    name: str
    # The size and the name of each, by its address.
    functions: dict[int, tuple[int, str]]
    # How the models will know it.
    lines: list[str] = field(default_factory=list)

    def function_at(self, address: int) -> str:
        return self.functions[address][1] if address in self.functions else f"{address:#x}"


def _functions(symbols: list[_Symbol]) -> dict[int, tuple[int, str]]:
    """Of several names for one address, the plainest is kept: malloc, and not __libc_malloc."""
    found: dict[int, tuple[int, str]] = {}
    for address, size, name in sorted(symbols, key=lambda s: (s[0], s[2][0] == "_", len(s[2]))):
        found.setdefault(address, (size, name))
    for start, end in itertools.pairwise([*found, 1 << 64]):
        if not found[start][0]:
            found[start] = min(end - start, _MAX_UNSIZED_BYTES), found[start][1]
    return found


def _symbols(architecture: Architecture, file: Path) -> dict[int, list[_Symbol]]:
    """Return the functions by the numbers of their sections."""
    found: dict[int, list[_Symbol]] = {}
    with suppress(SetupError):
        listing = step([f"{architecture.toolchain}readelf", "-sWC", file])
        for address, size, section, name in _SYMBOL.findall(listing):
            # On ARM, the lowest bit says that it is Thumb code.
            start = int(address, 16) & ~(architecture is ARM)
            found.setdefault(int(section), []).append((start, int(size, 0), name))
    return found


def _kernel(guest: Guest) -> Code:
    rows = map(str.split, guest.kernel.system_map.read_text().splitlines())
    # The linker's own labels for the bounds of sections are no functions.
    label = re.compile(r"_[se]?(init)?text|.*_text_(start|end)|__(vectors|stubs)_\w+")
    code = [(int(r[0], 16), 0, r[2]) for r in rows if r[1] in "tTW" and not label.fullmatch(r[2])]
    return Code(KERNEL, _functions(code))


def _module(architecture: Architecture, name: str, file: Path) -> Iterator[Code]:
    with file.open("rb") as stream:
        sections = [section.name for section in ELFFile(stream).iter_sections()]
    for number, symbols in _symbols(architecture, file).items():
        yield Code(name, _functions(symbols), [f"section {name} {sections[number]}"])


def _mapped(architecture: Architecture, place: str, data: bytes | memoryview, copy: Path) -> Code:
    segments = ELFFile(io.BytesIO(data)).iter_segments("PT_LOAD")
    lines = [
        f"code {each['p_offset']:x} {each['p_vaddr']:x} {each['p_filesz']:x} {copy.name}"
        for each in segments
        if each["p_flags"] & P_FLAGS.PF_X and each["p_filesz"] <= len(data)
    ]
    copy.write_bytes(data)
    symbols = [*itertools.chain(*_symbols(architecture, copy).values())]
    return Code(posixpath.basename(place), _functions(symbols), lines)


def write_table(guest: Guest, table: Path) -> list[Code]:
    """Write it, with a copy of each executable beside it. Return its objects in order."""
    architecture, found = guest.kernel.architecture, [_kernel(guest)]
    for name, file in guest.modules.items():
        found += _module(architecture, name, file)
    others = sorted(guest.files.keys() - guest.modules.keys(), key=lambda p: (p != "program", p))
    for place, entry in (each for name in others for each in unpacked(name, guest.files[name])):
        if elf.machine(entry.data) == architecture.elf_machine:
            with suppress(ELFError):
                copy = table.with_name(f"code{len(found)}")
                found.append(_mapped(architecture, place, entry.data, copy))

    with table.open("w") as out:
        for code in found:
            extents = (f"function {at:x} {size:x}" for at, (size, _) in code.functions.items())
            out.write("\n".join(["object", *code.lines, *extents, ""]))
    return found
