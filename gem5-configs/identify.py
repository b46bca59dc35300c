# SPDX-License-Identifier: MIT
"""Prints gem5's version, if it has the ARM models and can trace. gem5 24.0's --build-info fails."""

from _m5 import core
from m5 import objects

if hasattr(objects, "ArmMinorCPU") and core.TRACING_ON:
    print(f"gem5 {core.gem5Version} has the ARM models, and can trace")
