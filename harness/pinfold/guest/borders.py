# SPDX-License-Identifier: MIT
"""Finds the two functions of --between, and writes what qemu-patches/plugin/borders.h reads."""

import difflib
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from pinfold.build import cache
from pinfold.support.errors import InputError

# Among a guest's files.
PLACE = "pinfold/borders"
REGION = "between"
_PAGE_BYTES = 4096


def _functions(file: ELFFile) -> dict[str, set[int]]:
    """Several functions can have one name. On ARM, an address's lowest bit stands for Thumb."""
    found: dict[str, set[int]] = {}
    mask = ~1 if file["e_machine"] == "EM_ARM" else ~0
    for table in (each for each in file.iter_sections() if isinstance(each, SymbolTableSection)):
        for symbol in table.iter_symbols():
            is_code = symbol["st_info"]["type"] in ("STT_FUNC", "STT_NOTYPE")
            if is_code and symbol.name and symbol["st_shndx"] != "SHN_UNDEF":
                found.setdefault(symbol.name, set()).add(symbol["st_value"] & mask)
    return found


def _described(file: ELFFile, address: int) -> Iterator[str]:
    for segment in file.iter_segments("PT_LOAD"):
        first = segment["p_vaddr"]
        if segment["p_flags"] & 1 and first <= address < first + segment["p_filesz"]:
            page = address - address % _PAGE_BYTES
            start = max(page, first)
            code = segment.data()[start - first : page + _PAGE_BYTES - first]
            yield f"{address - page} {start - page} {code.hex()}"


def _places(name: str, files: Sequence[ELFFile]) -> set[str]:
    """As in the loader, the first file that has the name counts."""
    known: set[str] = set()
    for file in files:
        functions = _functions(file)
        if found := {text for at in functions.get(name, ()) for text in _described(file, at)}:
            return found
        known |= functions.keys() - {name}
    if not known:
        raise InputError("between: the program has no symbols. Build it without stripping them")
    near = difflib.get_close_matches(name, known)
    hint = f"Did you mean {' or '.join(near)}?" if near else "It may have been inlined or stripped"
    raise InputError(f"between: the program and its libraries have no function {name}. {hint}")


def file_for(names: str, loaded: Sequence[bytes | memoryview]) -> Path:
    """`loaded` holds the program, and then its libraries."""
    files = [ELFFile(io.BytesIO(data)) for data in loaded]
    begins, ends = (_places(name, files) for name in names.split(","))
    if begins & ends:
        raise InputError(f"between: {names.replace(',', ' and ')} are one function. Name two")
    lines = sorted([*(f"1 {each}\n" for each in begins), *(f"0 {each}\n" for each in ends)])
    folder = cache.artefact(
        "borders", cache.digest(lines), lambda into: (into / "borders").write_text("".join(lines))
    )
    return folder / "borders"
