# SPDX-License-Identifier: MIT
"""What keeps a point's pools apart, and how they share the hardware's domains."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Self

from pydantic import ValidatorFunctionWrapHandler, field_validator, model_validator

from pinfold.spec.options.declaration import Affects, Option, Options, between, whole_number
from pinfold.spec.profile import MisfitError
from pinfold.support import sources

# With "policy", the policy has its way.
FLUSHES = ("policy", "auto", "page", "asid", "all")
OPENS = ("policy", "entry", "fault")
DRIVER, PKEYS, MPROTECT = ENFORCERS = ("driver", "pkeys", "mprotect")
MAX_ADDRESS_SPACES = 8
# What a record says of the driver when a process has more than one address space.
WITH_ADDRESS_SPACES = f"{DRIVER}, several address spaces"
# The policies that are named for a published system: the enforcement under which they pay its
# costs, and a name for their rule alone.
_PUBLISHED = {"libmpk": (PKEYS, "lru"), "vdom": (WITH_ADDRESS_SPACES, "last domain first")}


def rule_only(policy: str, enforcers: Collection[str]) -> str | None:
    """Return a name for a policy whose own would mislead for records that are enforced so."""
    faithful, rule = _PUBLISHED.get(policy, ("", ""))
    if all(each.startswith(faithful) for each in enforcers):
        return None
    return f"{rule} ({', '.join(dict.fromkeys(each.partition(',')[0] for each in enforcers))})"


def eviction_rate(policy: str) -> int | None:
    """Return the percentage in libmpk:RATE, or None for any other policy. Raises ValueError."""
    name, colon, rate = (part.strip() for part in policy.lower().partition(":"))
    if name != "libmpk" or not colon:
        return None
    return whole_number(rate.removesuffix("%"), 0, 100, "libmpk's eviction rate ")


def _has_domains(point: "ShredOptions") -> bool:
    return point.policy != "none" and point.mechanism != MPROTECT


def _is_in_driver(point: "ShredOptions") -> bool:
    return point.policy != "none" and point.mechanism == DRIVER


class ShredOptions(Options):
    mechanism: Annotated[
        str,
        Option(
            "NAME",
            "What enforces the calls of <shred.h>.",
            Affects.FILES,
            choices=ENFORCERS,
            noun="mechanism",
            page="mechanisms/user-mode.md",
        ),
    ] = DRIVER
    domains: Annotated[
        int | None,
        Option(
            "N",
            "Hardware domains or keys that pools may use: up to 11 on ARM, 14 on x86, 6 on arm64.",
            Affects.RUN,
            applies=_has_domains,
            default="all",
        ),
    ] = None
    address_spaces: Annotated[
        int,
        between(1, MAX_ADDRESS_SPACES),
        Option(
            "N",
            "Address spaces of each process, from 1 to 8. Each has all of the domains.",
            Affects.RUN,
            applies=_is_in_driver,
            page="mechanisms/policies.md",
        ),
    ] = 1
    policy: Annotated[
        str,
        Option(
            "NAME",
            "How pools share the domains: a built-in policy, or a .c file.",
            Affects.RUN,
            noun="policy",
            is_path=True,
            built_in=sources.policies,
            applies=lambda point: point.mechanism != MPROTECT or point.policy == "none",
            default="lazy, or lru under pkeys",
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
            applies=_is_in_driver,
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
            applies=_is_in_driver,
            page="mechanisms/policies.md",
        ),
    ] = "policy"

    @property
    def users_policy(self) -> Path | None:
        return Path(self.policy) if self.policy.startswith("/") else None

    @property
    def policy_in_library(self) -> Path | None:
        """The policy's file, if it runs in user mode."""
        if self.mechanism != PKEYS or self.policy == "none":
            return None
        return self.users_policy or sources.policies()[self.policy.partition(":")[0]]

    @model_validator(mode="before")
    @classmethod
    def _keys_are_a_cache_by_default(cls, given: dict[str, object]) -> dict[str, object]:
        """lazy's point is to open at a fault, which a library cannot do."""
        uses_keys = str(given.get("mechanism")).strip().lower() == PKEYS
        return {"policy": "lru", **given} if uses_keys else given

    @field_validator("policy", mode="wrap")
    @classmethod
    def _policy_can_run_in_a_guest(
        cls, given: object, read: ValidatorFunctionWrapHandler
    ) -> object:
        if str(given).strip().lower() == "opt":
            raise ValueError("opt knows the future, so only pinfold replay has it")
        rate = eviction_rate(str(given))
        return read(given) if rate is None else f"libmpk:{rate}"

    @model_validator(mode="after")
    def _only_a_library_falls_back(self) -> Self:
        if self.mechanism == DRIVER and eviction_rate(self.policy) is not None:
            raise MisfitError(
                "policy: libmpk's fallback opens a pool to every thread, so the driver has no "
                "eviction rate. Add --mechanism pkeys, or use libmpk"
            )
        return self

    @field_validator("domains", mode="before")
    @classmethod
    def _domains_is_no_boolean(cls, given: object) -> object:
        return str(given) if isinstance(given, bool) else given
