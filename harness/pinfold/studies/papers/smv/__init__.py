# SPDX-License-Identifier: MIT
"""Hsu et al., "Enforcing Least Privilege Memory Views for Multithreaded Applications", CCS 2016."""

from pinfold.studies.papers.paper import Paper
from pinfold.studies.papers.smv import applications, causes, isolation, mean, overhead, unused

PAPER = Paper(
    "SMV",
    [
        overhead.PART,
        mean.PART,
        causes.PART,
        unused.PART,
        isolation.PART,
        applications.APACHE,
        applications.BROWSER,
    ],
)
