# SPDX-License-Identifier: MIT
"""Booting a guest, and judging what came back."""
