# SPDX-License-Identifier: MIT
"""Makes a program's marks call the recorder: in a copy, and moving nothing.

guest-kernel/uapi/pinfold/marker.h defines the instructions that are replaced. Each becomes a jump
into a new segment, which holds guest-userland/native/recorder.c and a way back for every mark.
"""

import io
import os
import re
import struct
from pathlib import Path

from elftools.elf.constants import P_FLAGS
from elftools.elf.elffile import ELFFile

from pinfold.support.errors import InputError

# A long NOP, and a jump to the next instruction.
_MARK = re.compile(re.escape(bytes.fromhex("0f1f8000006670eb00")))
_PLACEHOLDER = b"the path of the log\0"
_PAGE_BYTES = 4096
_CALL, _JUMP = b"\xe8", b"\xe9"
# These move the stack pointer past the red zone, and back.
_SKIP, _RETURN = bytes.fromhex("488d642480"), bytes.fromhex("488da42480000000")
_PT_LOAD = 1
# Nothing that runs a program needs one of these, so the new segment can take its header.
_SPARE = ("PT_NOTE", "PT_GNU_PROPERTY")


def _branch(opcode: bytes, at: int, to: int) -> bytes:
    return opcode + struct.pack("<i", to - at - 5)


def _rounded(size: int) -> int:
    return size + -size % _PAGE_BYTES


def planted(image: bytes, name: str, recorder: bytes, log: Path) -> bytes:
    """Return an executable or a library whose marks go to `log`."""
    if not _MARK.search(image):
        return image
    elf = ELFFile(io.BytesIO(image))
    segments = list(elf.iter_segments())
    loads = {index: each for index, each in enumerate(segments) if each["p_type"] == "PT_LOAD"}
    # A loader wants the segments in the order of their addresses.
    spare = [i for i, each in enumerate(segments) if each["p_type"] in _SPARE and i > max(loads)]
    if not spare:
        raise InputError(f"{name} has no note, whose place a native run needs. Add -Wl,--build-id")

    path = os.fsencode(log) + b"\0"
    added, copy = bytearray(recorder), bytearray(image.ljust(_rounded(len(image)), b"\0"))
    added[(at := recorder.index(_PLACEHOLDER)) : at + len(path)] = path
    # A store near code would make the processor clear its pipeline.
    added += bytes(-len(added) % _PAGE_BYTES)
    base = _rounded(max(each["p_vaddr"] + each["p_memsz"] for each in loads.values()))
    for code in (each for each in loads.values() if each["p_flags"] & P_FLAGS.PF_X):
        start = code["p_offset"]
        for mark in _MARK.finditer(image, start, start + code["p_filesz"]):
            address = code["p_vaddr"] + mark.start() - start
            copy[mark.start() : mark.start() + 5] = _branch(_JUMP, address, base + len(added))
            added += _SKIP
            added += _branch(_CALL, base + len(added), base) + _RETURN
            added += _branch(_JUMP, base + len(added), address + len(mark[0]))

    access = P_FLAGS.PF_R | P_FLAGS.PF_W | P_FLAGS.PF_X
    header = (_PT_LOAD, access, len(copy), base, base, len(added), len(added), _PAGE_BYTES)
    struct.pack_into("<2I6Q", copy, elf["e_phoff"] + spare[0] * elf["e_phentsize"], *header)
    return bytes(copy + added)
