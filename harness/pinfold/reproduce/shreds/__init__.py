# SPDX-License-Identifier: MIT
"""Chen et al., "Shreds: Fine-grained Execution Units with Private Memory", IEEE S&P 2016.

Each figure or table of the paper is a module with a `PART`, and an entry in `PARTS`.
"""

from pinfold.reproduce.paper import Paper
from pinfold.reproduce.shreds import calls, lazy, switches

PARTS = [switches.PART, calls.PART, lazy.PART]
reproduce = Paper("Shreds", PARTS).reproduce
