# SPDX-License-Identifier: MIT
"""Names the instruction of which a process died, says where it is, and what to do about it."""

import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from pinfold.boot.guest import Guest
from pinfold.build.elf import source_lines
from pinfold.build.steps import step
from pinfold.results.channel import IllegalInstruction, Transcript
from pinfold.spec.architecture import Architecture
from pinfold.spec.processor import AVX_512, Processor

# Prefixes for a segment or the size of an address may come before EVEX.
_EVEX = re.compile(r"((26|2e|36|3e|64|65|67) )*62 ")
_TRAP = re.compile(r"(ud[012f]|brk)\b.*")
_UNDEFINED = re.compile(r"\(bad\)|UNDEFINED|undefined|\.byte|out of bounds|^$")


def _disassemble(architecture: Architecture, found: IllegalInstruction) -> tuple[str, str]:
    """Return the first instruction's encoding, and its text."""
    thumb = ["-Mforce-thumb"] if found.thumb else []
    machine = [*architecture.disassembler_flags, *thumb]
    with tempfile.NamedTemporaryFile() as file:
        file.write(found.code)
        file.flush()
        listing = step([f"{architecture.toolchain}objdump", "-Dz", "-bbinary", *machine, file.name])
    first = re.search(r"(?m)^ *0:\t([0-9a-f ]+)\t(.*)$", listing)
    if not first:
        return found.code.hex(" "), ""
    return first[1].strip(), " ".join(re.split(r"\t(@|//)", first[2])[0].split())


def _address_in(file: Path, offset: int) -> int | None:
    """Return the address at which the file was linked to have that byte."""
    with file.open("rb") as stream:
        try:
            for segment in ELFFile(stream).iter_segments("PT_LOAD"):
                if 0 <= offset - segment["p_offset"] < segment["p_filesz"]:
                    return int(segment["p_vaddr"] + offset - segment["p_offset"])
        except ELFError:
            pass
    return None


def _place(architecture: Architecture, found: IllegalInstruction, files: Mapping[str, Path]) -> str:
    if not found.file:
        return f"at {found.offset:#x}, which is in no file"
    file = files.get(found.file.removeprefix("/"))
    address = _address_in(file, found.offset) if file else None
    if not file or address is None:
        return f"at offset {found.offset:#x} of {found.file}"
    ((function, line),) = source_lines(architecture, file, [address])
    known = [*([f"in {function}"] if function else []), *([f"({line})"] if line else [])]
    return " ".join([*known, f"at {address:#x} of {found.file}"])


def _advice(processor: Processor, encoding: str, text: str) -> str:
    if _TRAP.fullmatch(text):
        return "is a deliberate trap, as after a failed check. Run with --gdb to see why it ran"
    rebuild = f"Build with {processor.compiler_flags}"
    for extension, mnemonics in processor.not_emulated.items():
        by_prefix = extension == AVX_512 and _EVEX.match(encoding)
        if by_prefix or re.fullmatch(mnemonics, text.partition(" ")[0]):
            remedy = rebuild if extension == AVX_512 else "Do without it"
            return (
                f"needs {extension}, which a {processor.title} has and QEMU cannot emulate. "
                f"{remedy}, or let the program ask CPUID first"
            )
    return f"does not run on this guest's {processor.title}. {rebuild}, or try another --machine"


def describe(found: IllegalInstruction, processor: Processor, files: Mapping[str, Path]) -> str:
    """Return a sentence about the instruction, and the next step. `files` are the guest's."""
    encoding, text = _disassemble(processor.architecture, found)
    place = _place(processor.architecture, found, files)
    if _UNDEFINED.search(text):
        return (
            f"the bytes {encoding} {place} are no instruction. Run with --gdb to see why they ran"
        )
    return f"the instruction `{text}` {place} {_advice(processor, encoding, text)}"


def describe_all(said: Transcript, guest: Guest) -> dict[int, str]:
    """Return a description for each process that died of an instruction."""
    processor = guest.point.profile.processor
    return {each.process: describe(each, processor, guest.files) for each in said.illegal}
