# SPDX-License-Identifier: MIT
"""What every other part needs: errors, the terminal, child processes and files that are safe."""
