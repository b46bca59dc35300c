# SPDX-License-Identifier: MIT
"""Seeded random programs that test the S-compiler. `__main__.py` has the command line."""
