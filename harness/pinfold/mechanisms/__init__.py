# SPDX-License-Identifier: MIT
"""The isolation mechanisms. Each has one file, and a row in table.py."""
