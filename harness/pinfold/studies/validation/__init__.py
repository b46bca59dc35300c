# SPDX-License-Identifier: MIT
"""How far the models are from published figures, from gem5 and from a real host."""
