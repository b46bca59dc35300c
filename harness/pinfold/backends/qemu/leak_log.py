# SPDX-License-Identifier: MIT
"""Reads the leaks that the checker has logged, and gives their addresses names."""

import json
from functools import cache
from pathlib import Path

from pinfold.backends.qemu.symbols import Symbols
from pinfold.boot.guest import Guest
from pinfold.build import elf
from pinfold.results.channel import Transcript
from pinfold.results.leak import Leak


def _only_program(guest: Guest) -> Path | None:
    """A leak does not say whose code a user address is, so only a lone static program has names."""
    if guest.files.keys() - {"init", "program", *guest.modules}:
        return None
    data = guest.files["program"].read_bytes()
    is_fixed = elf.machine(data) and elf.Elf.parse(data).kind == "ET_EXEC"
    return guest.files["program"] if is_fixed else None


def read_leaks(lines: bytes, guest: Guest, transcript: Transcript) -> list[Leak]:
    if not lines:
        return []
    symbols = Symbols(guest.kernel, guest.modules, transcript.sections, _only_program(guest))

    @cache
    def frame(address: int, is_return: bool) -> str:
        # A call ends just before the address to which it returns.
        line = symbols.source_line(address - is_return)
        return symbols.name(address) + (f" at {line}" if line else "")

    def named(stack: list[int]) -> list[str]:
        return [frame(address, depth > 0) for depth, address in enumerate(stack)]

    leaks = []
    for found in map(json.loads, lines.splitlines()):
        for owner in (found, *found["missed"]):
            owner["stack"] = named(owner["stack"])
        found["change_stack"] = named(found["change_stack"])
        leaks.append(Leak(**found, function=symbols.name(found["changed_at"])))
    return leaks
