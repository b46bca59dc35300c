# SPDX-License-Identifier: MIT
"""pinfold reproduce: one module for each paper."""
