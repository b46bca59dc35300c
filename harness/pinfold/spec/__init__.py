# SPDX-License-Identifier: MIT
"""What the user asks for, checked before anything is built or booted."""
