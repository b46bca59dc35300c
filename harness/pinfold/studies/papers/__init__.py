# SPDX-License-Identifier: MIT
"""pinfold reproduce: a module or a package for each paper, and what they share."""
