# SPDX-License-Identifier: MIT
"""The ways to run a program, by the names that the figures give them."""

NATIVE, FAULT, WRAPPED, GUARDED = "native", "fault-based", "wrapped", "guarded"
# Host seconds. A fault-based point makes 15,000 traps.
_TIMEOUT = 1800


def options(mode: str) -> dict[str, object]:
    """With two variants, as in the paper."""
    handling = {FAULT: "fault", WRAPPED: "wrapped", GUARDED: "guarded"}
    monitored = {} if mode == NATIVE else {"variants": 2, "handling": handling[mode]}
    return {**monitored, "timeout": _TIMEOUT}
