# SPDX-License-Identifier: MIT
"""Runs guests on QEMU, with the models or without."""
