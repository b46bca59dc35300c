# SPDX-License-Identifier: MIT
"""The workload "probes": running it in a simulator, and reading what it printed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from pinfold.results.record import Record
from pinfold.spec.architecture import ARCHITECTURES, ARM, Architecture
from pinfold.spec.point import Point
from pinfold.studies.validation import runs
from pinfold.support.errors import InputError
from pinfold.support.sources import source

# The random read that always hits.
L1_HIT = "read_4K"
# These add instructions to each system call or each return. Newer processors need none of them.
_COSTLY_MITIGATIONS = re.compile(
    r"Safe RET|return thunk|Retpolines|Clear CPU buffers|\bPTI\b|BHI: SW loop"
    r"|(?<!Automatic )(?<!Enhanced )\bIBRS[;,]",
    re.IGNORECASE,
)


def read_probe(size: int) -> str:
    """Return the name of the probe that reads a buffer of this many bytes at random."""
    return f"read_{size >> 10}K"


def read_curve(times: Mapping[str, float]) -> dict[int, float]:
    """Return the times of the random reads, by their buffers' sizes in rising order."""
    found = {name: re.fullmatch(r"read_([1-9]\d{0,6})K", name) for name in times}
    return dict(sorted((int(kib[1]) << 10, times[name]) for name, kib in found.items() if kib))


@dataclass(frozen=True)
class Printed:
    architecture: Architecture
    # Of one operation, by probe.
    nanoseconds: dict[str, float]
    # Such as "l2.bytes", where the machine tells.
    geometry: dict[str, int]
    # An x86's vendor, family and model.
    processor: tuple[str, int, int] | None = None
    # What the kernel does about the processor's weaknesses, in its own words.
    mitigations: tuple[str, ...] = ()
    # How far two measurements of each probe disagree, as a share of it, where there were several.
    noise: dict[str, float] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> "Printed":
        """Lines that the program did not print, such as a terminal's prompts, are passed over."""

        def lines(pattern: str) -> list[re.Match[str]]:
            return list(re.finditer(rf"(?im)^\s*{pattern}\s*$", text))

        named = lines(rf"architecture\s+({'|'.join(ARCHITECTURES)})")
        if len(named) != 1:
            raise InputError(f"must hold the output of one run of probes, and holds {len(named)}")
        times = lines(r"(\w+)\s+(\d{1,9}\.\d+)")
        sizes = lines(r"(l\w+\.(?:bytes|ways))\s+([1-9]\d{0,10})")
        processors = lines(r"processor\s+(\w+)\s+(\d{1,3})\s+(\d{1,3})")
        return cls(
            ARCHITECTURES[named[0][1].lower()],
            {re.sub(r"(?<=\d)k$", "K", each[1].lower()): float(each[2]) for each in times},
            {each[1].lower(): int(each[2]) for each in sizes},
            next(((each[1], int(each[2]), int(each[3])) for each in processors), None),
            tuple(each[1] for each in lines(r"mitigation +(.*\S)")),
        )

    @property
    def nearest_mitigations(self) -> str:
        """The setting of --mitigations that makes the guest's kernel most like the machine's."""
        return "distribution" if any(map(_COSTLY_MITIGATIONS.search, self.mitigations)) else "off"

    def cycles(self, mhz: float) -> dict[str, float]:
        """A random read is given by what it takes over an L1 hit."""
        times = dict(self.nanoseconds)
        for size, time in read_curve(times).items():
            times[read_probe(size)] = time - (read_probe(size) != L1_HIT) * self.nanoseconds[L1_HIT]
        if "process_switch" in times and "thread_switch" in times:
            times["address_space"] = times["process_switch"] - times["thread_switch"]
        return {name: time * mhz / 1000 for name, time in times.items()}


def point(arguments: str, options: Mapping[str, object]) -> Point:
    plain = runs.point(f"probes {arguments}", {"policy": "none", **options})
    if plain.profile.architecture is not ARM:
        return plain
    return plain.model_copy(update={"module": str(source("guest-kernel/probes"))})


def cycles_of(record: Record) -> dict[str, float]:
    return Printed.parse(record.stdout).cycles(record.provenance.profile["core.clock_mhz"])
