# SPDX-License-Identifier: MIT
"""A simulation testbed for in-process memory isolation."""

from pinfold.table import load

__all__ = ["load"]
