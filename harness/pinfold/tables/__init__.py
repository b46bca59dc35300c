# SPDX-License-Identifier: MIT
"""Tables of results for papers and for other programs."""
