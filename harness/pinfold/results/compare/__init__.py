# SPDX-License-Identifier: MIT
"""Sets one sweep beside another, and judges the difference."""
