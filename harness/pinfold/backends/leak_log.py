# SPDX-License-Identifier: MIT
"""Reads the leaks that the checker has logged, and gives their addresses names."""

import json
from functools import cache

from pinfold.backends.channel import Transcript
from pinfold.backends.symbols import Symbols
from pinfold.build.guest import Guest
from pinfold.leak import Leak


def read_leaks(lines: bytes, guest: Guest, transcript: Transcript) -> list[Leak]:
    symbols = Symbols(guest.kernel, guest.modules, transcript.sections)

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
