# SPDX-License-Identifier: MIT
"""What the stale-entry checker reports. docs/reference/checker.md explains each kind of leak."""

from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel

_WHY_MISSED = {
    "too early": "came before the change",
    "other core": "did not reach core {core}",
    "other asid": "was not for ASID {asid}",
    "other page": "was for another page",
    "spares global": "spares global entries",
    "not completed": "had not been completed by a DSB",
    "last level": "was for the last level alone, and spares the walk cache",
}


class Translation(BaseModel):
    """What a TLB entry or the page tables say of an address."""

    # Its domain or key.
    tag: int
    physical: int
    # What user mode may do, such as "rw-". For a page of the kernel's, what the kernel may do.
    rights: str


class MissedInvalidation(BaseModel):
    """An invalidation that was issued, and left the stale entry where it was."""

    core: int
    scope: Literal["everything", "every asid", "asid", "page", "page in any asid"]
    broadcast: bool
    address: int
    asid: int
    # A key of _WHY_MISSED.
    reason: str
    stack: list[str]

    def describe(self, leak: "Leak") -> str:
        what = {
            "everything": "everything",
            "every asid": "every ASID",
            "asid": f"ASID {self.asid}",
            "page": f"{self.address:#x} in ASID {self.asid}",
            "page in any asid": f"{self.address:#x} in every ASID",
        }[self.scope]
        how = "broadcast" if self.broadcast else "local"
        why = _WHY_MISSED[self.reason].format(core=leak.core, asid=leak.asid)
        return f"core {self.core}'s {how} invalidation of {what} {why}"


class Leak(BaseModel):
    """Something relied on a change of the page tables while a core still had the old entry."""

    kind: Literal["access", "lost write", "free", "return"] = "access"
    # That holds the entry.
    core: int
    address: int
    asid: int | None = None
    # The entry is one of the walk cache, or was made from one.
    walk_cache: bool = False
    kernel_page: bool = False
    # "read", "write" or "fetch". None for a free or a return.
    access: str | None = None
    cached: Translation
    # None if it is no longer mapped.
    current: Translation | None
    # False if the modelled TLB had lost the entry, so that the guest did not get the access.
    granted: bool
    # Where the access, the free or the return took place. Stacks begin with the innermost frame.
    seen_on_core: int | None = None
    stack: list[str] = []
    changed_on_core: int
    changed_at: int
    function: str
    change_stack: list[str] = []
    missed: list[MissedInvalidation] = []

    @property
    def _frees_table(self) -> bool:
        """Of all entries, only one that leads to a page table has no rights."""
        return self.kind == "free" and self.cached.rights == "---"

    def _what_happened(self) -> str:
        entry = f"a stale {'walk-cache' if self.walk_cache else 'TLB'} entry on core {self.core}"
        address = f"{'the kernel address ' * self.kernel_page}{self.address:#x}"
        hidden = "" if self.granted else ", though this TLB had lost it"
        freed = f"{'page table' if self._frees_table else 'frame'} at {self.cached.physical:#x}"
        return {
            "access": f"{entry} allows a {self.access} of {address}{hidden}",
            "lost write": f"{entry} allows a write of {address} that leaves it clean{hidden}",
            "free": f"the {freed} was freed while {entry} led to it from {address}",
            "return": f"a system call took {address} away, and returned while {entry} had it",
        }[self.kind]

    def describe(self, tag_name: str) -> str:
        def side(entry: Translation | None) -> str:
            if not entry:
                return "unmapped"
            return f"{tag_name} {entry.tag}, {entry.rights}, at {entry.physical:#x}"

        sides = f"cached: {side(self.cached)}; current: {side(self.current)}; "
        return (
            f"{self._what_happened()}; {'' if self._frees_table else sides}"
            f"changed by {self.function} on core {self.changed_on_core}"
        )

    def details(self) -> Iterator[str]:
        """Yield the lines that tell how it came about."""
        if not self.change_stack:
            return
        yield f"The page tables were changed on core {self.changed_on_core}, in:"
        yield from (f"    {frame}" for frame in self.change_stack)
        if not self.missed:
            yield "No invalidation followed."
        for missed in self.missed:
            yield f"{missed.describe(self).replace('core', 'Core', 1)}. It was issued in:"
            yield from (f"    {frame}" for frame in missed.stack)
        event = {"free": "the free", "return": "the return"}.get(self.kind, f"the {self.access}")
        yield f"Then came {event}, on core {self.seen_on_core}, in:"
        yield from (f"    {frame}" for frame in self.stack)
