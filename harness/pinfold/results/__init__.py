# SPDX-License-Identifier: MIT
"""What a run found, as it is stored and read back: records, tables, and their comparison."""
