# SPDX-License-Identifier: MIT
"""Multi-variant execution: how many variants run, and how they reach shared memory."""

from typing import Annotated

from pydantic import field_validator

from pinfold.spec.options.declaration import ON_OR_OFF, Affects, Option, Options, between

_PAGE = "mechanisms/variants.md#options"


def _is_monitored(point: "VariantOptions") -> bool:
    return point.monitored


class VariantOptions(Options):
    variants: Annotated[
        int | str,
        Option(
            "N|off",
            "Run 2 to 4 variants under the monitor, on x86-64. To say off asks for the baseline.",
            Affects.FILES,
            default="neither",
            page="mechanisms/variants.md",
        ),
    ] = "off"
    monitoring: Annotated[
        str,
        Option(
            "HOW",
            "Whether the monitor stops at every system call, or leaves harmless ones to the agent.",
            Affects.FILES,
            choices=("lockstep", "relaxed"),
            applies=_is_monitored,
            page=_PAGE,
        ),
    ] = "lockstep"
    handling: Annotated[
        str,
        Option(
            "HOW",
            "How variants reach shared memory.",
            Affects.FILES,
            choices=("fault", "wrapped", "guarded"),
            noun="handling",
            applies=_is_monitored,
            page=_PAGE,
        ),
    ] = "fault"
    shadow: Annotated[
        str,
        Option(
            "HOW",
            "Whether variants may keep pointers in shared memory.",
            Affects.RUN,
            choices=ON_OR_OFF,
            applies=_is_monitored,
            page=_PAGE,
        ),
    ] = "on"
    read_ahead: Annotated[
        int,
        between(0, 63),
        Option(
            "N",
            "Reads of shared memory by which the leader may be ahead, up to 63.",
            Affects.RUN,
            applies=_is_monitored,
            page=_PAGE,
        ),
    ] = 32
    patching: Annotated[
        str,
        Option(
            "HOW",
            "Redirect an instruction to the agent once it has trapped often.",
            Affects.RUN,
            choices=ON_OR_OFF,
            applies=_is_monitored,
            page=_PAGE,
        ),
    ] = "on"
    # It also chooses a baseline's compiler, but the program's hash tells of that.
    access_profile: Annotated[
        str | None,
        Option(
            "FILE",
            "Redirect these accesses from the start: see --log-accesses.",
            Affects.FILES,
            is_path=True,
            applies=_is_monitored,
            page=_PAGE,
        ),
    ] = None

    @property
    def monitored(self) -> bool:
        return self.variants != "off"

    @field_validator("variants", mode="before")
    @classmethod
    def _variants(cls, given: object) -> int | str:
        if (typed := str(given).strip().lower()) not in ("off", "2", "3", "4"):
            raise ValueError(f"must be from 2 to 4, or off to run alone, not {given!r}")
        return typed if typed == "off" else int(typed)
