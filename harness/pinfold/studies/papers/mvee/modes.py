# SPDX-License-Identifier: MIT
"""The ways to run a program, by the names that the figures give them."""

from collections.abc import Mapping

import pandas as pd

NATIVE, FAULT, WRAPPED, GUARDED = "native", "fault-based", "wrapped", "guarded"
# Host seconds. A fault-based point makes 15,000 traps.
_TIMEOUT = 1800


def options(mode: str) -> dict[str, object]:
    """With two variants, as in the paper. The native run has the same executable."""
    handling = {FAULT: "fault", WRAPPED: "wrapped", GUARDED: "guarded"}
    if mode == NATIVE:
        return {"variants": "off", "timeout": _TIMEOUT}
    return {"variants": 2, "handling": handling[mode], "timeout": _TIMEOUT}


def speeds(cycles: pd.DataFrame, baselines: Mapping[str, str]) -> pd.DataFrame:
    """Returns each mode's speed as a share of its baseline's. `cycles` has a row for each mode."""
    monitored = cycles.loc[list(baselines)]
    return cycles.loc[list(baselines.values())].set_axis(monitored.index) / monitored
