# SPDX-License-Identifier: MIT
"""pinfold explain: where the cycles of a run go, by function."""
