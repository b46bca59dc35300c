# SPDX-License-Identifier: MIT
"""A profile of the instructions that touched shared memory.

docs/mechanisms/variants.md gives the format.
"""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel

from pinfold.spec.reading import check_format, read_text
from pinfold.support.errors import InputError

FORMAT = 1
# What the monitor calls the executable of a point.
PROGRAM = "program"

_LOGGED = re.compile(r"mvee: (\w+)\b:? ?(.*)\n")
_SITE = re.compile(r"(.+)\+0x([\da-f]{1,16})\s+(\w+)\s+(\d{1,20})(?:\s+(.+:\d+))?")


class Site(BaseModel):
    file: str
    address: int
    mnemonic: str
    traps: int
    # Such as "video.c:34", if the program has debug information.
    line: str | None = None

    def __str__(self) -> str:
        place = f"{self.file}+{self.address:#x}"
        return f"mvee: site {place} {self.mnemonic} {self.traps} {self.line or ''}".rstrip()


class Accesses(BaseModel):
    """Of all processes together."""

    # The busiest first.
    sites: list[Site] = []
    totals: dict[str, int] = {}

    def text(self) -> str:
        totals = " ".join(f"{name}={count}" for name, count in self.totals.items())
        return "\n".join(
            [f"mvee: profile {FORMAT}", *map(str, self.sites), f"mvee: total {totals}\n"]
        )

    @property
    def lines(self) -> tuple[str, ...]:
        """Those in the program's own source."""
        return tuple(sorted({s.line for s in self.sites if s.line and s.file == PROGRAM}))

    def in_libraries(self) -> "Accesses":
        return Accesses(sites=[site for site in self.sites if site.file != PROGRAM])


def _gather(entries: Iterable[tuple[str, str]]) -> Accesses:
    sites: dict[tuple[str, int], Site] = {}
    totals = Counter[str]()
    for kind, rest in entries:
        if kind == "total":
            totals.update({name: int(n) for name, n in re.findall(r"(\w+)=(\d{1,20})\b", rest)})
        elif kind == "site" and (found := _SITE.fullmatch(rest)):
            file, address = found[1], int(found[2], 16)
            new = Site(file=file, address=address, mnemonic=found[3], traps=0, line=found[5])
            sites.setdefault((file, address), new).traps += int(found[4])
    return Accesses(sites=sorted(sites.values(), key=lambda s: -s.traps), totals=totals)


def parse_log(log: str) -> Accesses:
    return _gather(_LOGGED.findall(log))


def read_accesses(path: Path) -> Accesses:
    """Raises InputError."""
    entries = []
    for number, typed in enumerate(read_text(path).splitlines(), 1):
        if not (line := " ".join(typed.split())) or line.startswith("#"):
            continue
        found = _LOGGED.fullmatch(f"{line}\n")
        if not found or (found[1] == "site" and "+" in line and not _SITE.fullmatch(found[2])):
            raise InputError(
                f"{path}: line {number} is not from a profile of accesses. "
                "Write one with pinfold run --log-accesses"
            )
        if found[1] == "profile":
            version = found[2][:40]
            check_format(path, int(version) if version.isdecimal() else version, FORMAT)
        entries.append((found[1], found[2]))
    return _gather(entries)
