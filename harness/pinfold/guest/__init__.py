# SPDX-License-Identifier: MIT
"""The parts of a guest: programs, libraries, modules, inputs and root images."""
