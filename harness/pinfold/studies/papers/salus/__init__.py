# SPDX-License-Identifier: MIT
"""Avonds et al., "Salus: Non-hierarchical Memory Access Rights to Enforce the Principle of Least
Privilege", SecureComm 2013."""

from pinfold.studies.papers.paper import Paper
from pinfold.studies.papers.salus import calls, gunzip, others, tls

PAPER = Paper("Salus", [calls.PART, tls.PART, gunzip.PART, others.PART])
