# SPDX-License-Identifier: MIT
"""Chen et al., "Shreds: Fine-grained Execution Units with Private Memory", IEEE S&P 2016.

Each figure or table of the paper is a module with a `PART`, and an entry in one of the lists.
"""

from pinfold.studies.papers.paper import Paper
from pinfold.studies.papers.shreds import calls, compilation, coverage, end_to_end, lazy, switches

WORKLOAD_PARTS = [switches.PART, calls.PART, lazy.PART]
APPLICATION_PARTS = [end_to_end.PART, compilation.PART, coverage.PART]
PARTS = [*WORKLOAD_PARTS, *APPLICATION_PARTS]
PAPER = Paper("Shreds", PARTS)
