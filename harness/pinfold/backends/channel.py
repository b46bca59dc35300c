# SPDX-License-Identifier: MIT
"""What init sent. guest-userland/init/channel.h defines the frames."""

import struct
from collections import defaultdict
from dataclasses import dataclass, field

from pinfold.spec.sharing import PARTS

_HEADER = struct.Struct("<cH")


@dataclass(frozen=True)
class Transcript:
    cores_online: int | None
    stdout: bytes
    stderr: bytes
    truncated: bool
    wait_status: int | None
    kernel_complained: bool
    init_error: str
    module_error: str = ""
    # The address of each section of code, by a module's file name and the section's.
    sections: dict[tuple[str, str], int] = field(default_factory=dict)
    # What every process with views kept private. None if no thread had a view of its own.
    private: list[str] | None = None
    monitor_log: str = ""


def _private(text: bytes) -> list[str] | None:
    lines = [line.split() for line in text.decode(errors="replace").split("\n")[:-1]]
    return [part for part in PARTS if all(part in line for line in lines)] if lines else None


def parse_channel(data: bytes) -> Transcript:
    """A guest may stop in mid-frame. Output counts as far as it got; other frames do not."""
    frames: defaultdict[bytes, bytearray] = defaultdict(bytearray)
    at = 0
    while at + _HEADER.size <= len(data):
        kind, length = _HEADER.unpack_from(data, at)
        at += _HEADER.size + length
        if at <= len(data) or kind in b"oe":
            frames[kind] += data[at - length : at]

    ended = [int(word) for word in frames[b"x"].split()]
    sections = map(str.split, frames[b"a"].decode(errors="replace").splitlines())
    return Transcript(
        cores_online=int(frames[b"s"]) if frames[b"s"] else None,
        stdout=bytes(frames[b"o"]),
        stderr=bytes(frames[b"e"]),
        truncated=b"t" in frames,
        wait_status=ended[0] if ended else None,
        kernel_complained=bool(ended and ended[1]),
        init_error=frames[b"!"].decode(errors="replace"),
        module_error=frames[b"m"].decode(errors="replace"),
        sections={(module, name): int(address, 16) for module, name, address in sections},
        private=_private(bytes(frames[b"p"])),
        monitor_log=frames[b"v"].decode(errors="replace"),
    )
