# SPDX-License-Identifier: MIT
"""Everything that a guest needs, built on demand into a cache outside the checkout."""
