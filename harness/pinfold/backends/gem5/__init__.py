# SPDX-License-Identifier: MIT
"""Runs guests on gem5."""
