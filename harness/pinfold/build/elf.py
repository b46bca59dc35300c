# SPDX-License-Identifier: MIT
"""What an ELF file is for, and what it loads."""

import io
import re
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.descriptions import describe_e_machine
from elftools.elf.dynamic import DynamicSegment, DynamicTag
from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_E_MACHINE
from elftools.elf.segments import InterpSegment

from pinfold.build.steps import step
from pinfold.spec.architecture import Architecture

MAGIC = b"\x7fELF"

_MACHINES = {number: name for name, number in ENUM_E_MACHINE.items()}
_DF_1_PIE = 1 << 27


def machine(data: bytes | memoryview) -> str | None:
    """Such as "EM_ARM", from the first 20 bytes. None if it is no ELF file."""
    if len(data) < 20 or data[:4] != MAGIC:
        return None
    if data[5] != 1:
        return "a big-endian processor"
    return _MACHINES.get(int.from_bytes(data[18:20], "little"), "an unknown processor")


def machine_name(name: str) -> str:
    return describe_e_machine(name) if name.startswith("EM_") else name


@dataclass(frozen=True)
class Elf:
    machine: str
    kind: str
    is_executable: bool
    loader: str | None
    needed: list[str]

    @classmethod
    def parse(cls, data: bytes | memoryview) -> "Elf":
        """Raises ELFError."""
        file = ELFFile(io.BytesIO(data))
        loader = None
        tags: list[DynamicTag] = []
        for segment in file.iter_segments():
            if isinstance(segment, InterpSegment):
                loader = segment.get_interp_name()
            elif isinstance(segment, DynamicSegment):
                tags += segment.iter_tags()

        pie = any(tag["d_tag"] == "DT_FLAGS_1" and tag["d_val"] & _DF_1_PIE for tag in tags)
        return cls(
            machine=file["e_machine"],
            kind=file["e_type"],
            is_executable=file["e_type"] == "ET_EXEC" or pie or bool(loader),
            loader=loader,
            needed=[vars(tag)["needed"] for tag in tags if tag["d_tag"] == "DT_NEEDED"],
        )


def source_lines(
    architecture: Architecture, file: Path, addresses: list[int], *options: str
) -> list[tuple[str | None, str | None]]:
    """Return each address's function and line, such as file.c:12, where they are known."""
    tool = [f"{architecture.toolchain}addr2line", "-Cfs", *options, "-e", str(file)]
    # Its warnings come first.
    said = step([*tool, *map(hex, addresses)]).splitlines()[-2 * len(addresses) :]
    lines = [found and found[0] for found in (re.match(r"[^?].*:[1-9]\d*", s) for s in said[1::2])]
    return [(None if f == "??" else f, line) for f, line in zip(said[::2], lines, strict=True)]
