# SPDX-License-Identifier: MIT
"""The back end that runs a program on the host itself."""
