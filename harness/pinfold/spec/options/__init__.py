# SPDX-License-Identifier: MIT
"""The options of a point, by subject. Point has the fields of them all."""
