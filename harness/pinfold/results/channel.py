# SPDX-License-Identifier: MIT
"""What init sent. guest-userland/init/channel.h defines the frames."""

import os
import re
import struct
from collections import defaultdict
from dataclasses import dataclass, field

from pinfold.spec.sharing import PARTS

_HEADER = struct.Struct("<cH")
# Init sends this in place of a wait status.
_DEADLOCKED = -1


@dataclass(frozen=True)
class Crash:
    process: int
    signal: int
    name: str


@dataclass(frozen=True)
class IllegalInstruction:
    process: int
    thumb: bool
    # The instruction's bytes, and some of those that follow.
    code: bytes
    # Where it is in the file. If the file is "", this is its address.
    offset: int
    file: str


@dataclass(frozen=True)
class Waiter:
    thread: int
    # Where it sleeps in the kernel.
    function: str
    name: str


@dataclass(frozen=True)
class Transcript:
    cores_online: int | None
    stdout: bytes
    stderr: bytes
    truncated: bool
    # None if the program did not end.
    wait_status: int | None
    kernel_complained: bool
    init_error: str
    module_error: str = ""
    # The address of each section of code, by a module's file name and the section's.
    sections: dict[tuple[str, str], int] = field(default_factory=dict)
    # What every process with views kept private. None if no thread had a view of its own.
    private: list[str] | None = None
    monitor_log: str = ""
    deadlocked: bool = False
    waiters: list[Waiter] = field(default_factory=list)
    # The first line of the kernel's first complaint, if the kernel keeps that.
    complaint: str = ""
    crashed_children: list[Crash] = field(default_factory=list)
    # The program's process, and the instructions of which it or its children died.
    process: int = 0
    illegal: list[IllegalInstruction] = field(default_factory=list)
    out_of_memory_kills: int = 0
    # Whether a process asked for protection keys on a machine that has none.
    wanted_keys: bool = False
    # The fewest domains that a process got from the driver, or 0 if none fell short.
    fewest_domains: int = 0
    # By their paths in the guest: the files that came back, and why others did not.
    kept: dict[str, bytes] = field(default_factory=dict)
    not_kept: dict[str, str] = field(default_factory=dict)
    # With a client: "server" or "client" if that one failed, or "unready" if none ever listened.
    culprit: str = ""

    @property
    def is_complete(self) -> bool:
        """Whether init lived to say how the run ended."""
        return self.wait_status is not None or self.deadlocked


def _private(text: bytes) -> list[str] | None:
    lines = [line.split() for line in text.decode(errors="replace").split("\n")[:-1]]
    return [part for part in PARTS if all(part in line for line in lines)] if lines else None


def _kept(index: bytes, contents: bytes) -> dict[str, bytes]:
    found, at = {}, 0
    for length, _, path in (each.partition(b" ") for each in index.split(b"\0")[:-1]):
        found[os.fsdecode(path)], at = contents[at : at + int(length)], at + int(length)
    # Init gives no name to a file that it could not read to its end.
    found.pop("", None)
    return found


def parse_channel(data: bytes) -> Transcript:
    """A guest may stop in mid-frame. Output counts as far as it got; other frames do not."""
    frames: defaultdict[bytes, bytearray] = defaultdict(bytearray)
    at = 0
    while at + _HEADER.size <= len(data):
        kind, length = _HEADER.unpack_from(data, at)
        at += _HEADER.size + length
        if at <= len(data) or kind in b"oe":
            frames[kind] += data[at - length : at]

    def text(kind: bytes) -> str:
        return frames[kind].decode(errors="replace")

    def lines(kind: bytes, pattern: str) -> list[re.Match[str]]:
        return list(re.finditer(f"^{pattern}$", text(kind), re.MULTILINE))

    def number(kind: bytes) -> int:
        return int(frames[kind] or 0)

    status, complained = map(int, frames[b"x"].split()) if frames[b"x"] else (None, 0)
    sections = map(str.split, text(b"a").splitlines())
    # guest-kernel/src/kernel/incidents.c defines the lines of the frame "i".
    complaint = "".join(each[1] for each in lines(b"i", "complaint (.*)"))
    crashes = [Crash(int(m[1]), int(m[2]), m[3]) for m in lines(b"i", r"crash (\d+) (\d+) (.*)")]
    illegal = [
        IllegalInstruction(int(m[1]), m[2] == "1", bytes.fromhex(m[3]), int(m[4], 16), m[5])
        for m in lines(b"i", r"illegal (\d+) ([01]) (\w+) (\w+) (.*)")
    ]
    refusals = text(b"u").split("\0")
    return Transcript(
        cores_online=number(b"s") or None,
        stdout=bytes(frames[b"o"]),
        stderr=bytes(frames[b"e"]),
        truncated=b"t" in frames,
        wait_status=None if status == _DEADLOCKED else status,
        kernel_complained=bool(complained or complaint),
        init_error=text(b"!"),
        module_error=text(b"m"),
        sections={(module, name): int(address, 16) for module, name, address in sections},
        private=_private(bytes(frames[b"p"])),
        monitor_log=text(b"v"),
        deadlocked=status == _DEADLOCKED,
        waiters=[Waiter(int(m[1]), m[2], m[3]) for m in lines(b"w", r"(\d+) (\S*) (.*)")],
        complaint=complaint,
        crashed_children=[each for each in crashes if each.process != number(b"n")],
        process=number(b"n"),
        illegal=illegal,
        out_of_memory_kills=number(b"k"),
        wanted_keys=bool(lines(b"i", "keys")),
        fewest_domains=number(b"d"),
        kept=_kept(bytes(frames[b"f"]), bytes(frames[b"b"])),
        not_kept=dict(zip(refusals[::2], refusals[1::2], strict=False)),
        culprit=text(b"c"),
    )
