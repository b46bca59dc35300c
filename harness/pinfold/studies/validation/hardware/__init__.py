# SPDX-License-Identifier: MIT
"""Real boards with published figures, and the benchmarks that gave those figures."""
