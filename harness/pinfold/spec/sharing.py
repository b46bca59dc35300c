# SPDX-License-Identifier: MIT
"""What the views of one process share. libsmv reads the same words from SMV_SHARE."""

import re

from pinfold.support.errors import unknown

PARTS = ("main", "heaps", "stacks")
# Leaves the program's blocks to libc, and so in the main thread's domain.
_MALLOC = "malloc"
_NOTHING = "none"


def normalise(given: str) -> str:
    """One spelling for each choice. Raises ValueError."""
    known = (*PARTS, _MALLOC)
    words = set(re.findall(r"[^,+;\s]+", given.lower()))
    if words == {_NOTHING}:
        return _NOTHING
    if not words or _NOTHING in words:
        raise ValueError(f"must be {_NOTHING}, or some of {', '.join(known)}; not {given!r}")
    if strange := sorted(words - set(known)):
        raise ValueError(unknown("part", strange[0], known))
    if _MALLOC in words and "main" not in words:
        raise ValueError(f"{_MALLOC} puts blocks in the main thread's domain, so it needs main")
    return ",".join(word for word in known if word in words)
