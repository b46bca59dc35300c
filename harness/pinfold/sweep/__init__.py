# SPDX-License-Identifier: MIT
"""Running an experiment's points into a folder, here or on a cluster, and running them again."""
