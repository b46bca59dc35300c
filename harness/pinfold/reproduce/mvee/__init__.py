# SPDX-License-Identifier: MIT
"""Vinck et al., "Sharing is Caring: Secure and Efficient Shared Memory Support for MVEEs",
EuroSys 2022."""

from pinfold.reproduce.mvee import copies, nginx, video
from pinfold.reproduce.paper import Paper

PAPER = Paper("Sharing is Caring", [copies.PART, video.PART, nginx.PART])
