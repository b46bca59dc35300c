# SPDX-License-Identifier: MIT
"""Makes marks visible to gem5, as a debugger plants breakpoints: in a copy, and moving nothing.

guest-kernel/uapi/pinfold/marker.h defines the instructions that are replaced.
"""

import struct
from pathlib import Path


def _a32(*words: int) -> bytes:
    return struct.pack(f"<{len(words)}I", *words)


def _thumb(*halfwords: int) -> bytes:
    return struct.pack(f"<{len(halfwords)}H", *halfwords)


# A program's mark becomes two of gem5's operations. m5_add_symbol traces the number in r0 with the
# string at r1, and m5_switch_cpu stops the simulation, so that the script can read the meters.
_IN_PROGRAMS = {
    _a32(0xE18C_C00C, 0xEA00_0000, 0xE320_F000): _a32(0xEE53_0110, 0xEE52_0110, 0xE320_F000),
    _thumb(0xEA4C, 0x0C0C, 0xE000, 0xBF00): _thumb(0xEE53, 0x0110, 0xEE52, 0x0110),
}
# The kernel's becomes a write of r0 to PAR. Linux does not use that, and its trace names the core.
_IN_KERNEL = {
    _a32(0xE18C_C00C, 0xEA00_0000, 0xE320_F000): _a32(0xEE07_0F14, 0xEA00_0000, 0xE320_F000),
}


def plant(original: Path, copy: Path, *, kernel: bool) -> Path:
    image = original.read_bytes()
    for mark, replacement in (_IN_KERNEL if kernel else _IN_PROGRAMS).items():
        image = image.replace(mark, replacement)
    copy.write_bytes(image)
    return copy
