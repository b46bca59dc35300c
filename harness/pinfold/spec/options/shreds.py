# SPDX-License-Identifier: MIT
"""How a point's pools share the hardware's domains."""

from pathlib import Path
from typing import Annotated

from pydantic import field_validator

from pinfold.spec.options.declaration import Affects, Option, Options
from pinfold.support import sources

# With "policy", the policy has its way.
FLUSHES = ("policy", "auto", "page", "asid", "all")
OPENS = ("policy", "entry", "fault")


def _is_protected(point: "ShredOptions") -> bool:
    return point.policy != "none"


class ShredOptions(Options):
    domains: Annotated[
        int | None,
        Option(
            "N",
            "Hardware domains or keys that pools may use: up to 11 on ARM, and 14 on x86.",
            Affects.RUN,
            applies=_is_protected,
            default="all",
        ),
    ] = None
    policy: Annotated[
        str,
        Option(
            "NAME",
            "How pools share the domains: a built-in policy, or a .c file.",
            Affects.RUN,
            noun="policy",
            is_path=True,
            built_in=sources.policies,
            page="mechanisms/policies.md",
        ),
    ] = "lazy"
    flush: Annotated[
        str,
        Option(
            "HOW",
            "What to flush after a retag, in place of the policy's own way.",
            Affects.RUN,
            choices=FLUSHES,
            noun="flush",
            applies=_is_protected,
            page="mechanisms/policies.md",
        ),
    ] = "policy"
    open: Annotated[
        str,
        Option(
            "WHEN",
            "When to open a domain, in place of the policy's own way.",
            Affects.RUN,
            choices=OPENS,
            noun="time to open",
            applies=_is_protected,
            page="mechanisms/policies.md",
        ),
    ] = "policy"

    @property
    def users_policy(self) -> Path | None:
        return None if self.policy in sources.policies() else Path(self.policy)

    @field_validator("policy", mode="before")
    @classmethod
    def _policy_can_run_in_a_guest(cls, given: object) -> object:
        typed = str(given).strip().lower()
        if typed == "opt":
            raise ValueError("opt knows the future, so only pinfold replay has it")
        if typed.startswith("libmpk:"):
            raise ValueError(
                "libmpk's fallback opens a pool to every thread, so only pinfold replay has an "
                "eviction rate. Use libmpk"
            )
        return given

    @field_validator("domains", mode="before")
    @classmethod
    def _domains_is_no_boolean(cls, given: object) -> object:
        return str(given) if isinstance(given, bool) else given
