# SPDX-License-Identifier: MIT
"""All that one run boots: a kernel, a file system and a command line."""
