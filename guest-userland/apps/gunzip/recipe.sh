# SPDX-License-Identifier: MIT
# zlib is linked into the launcher and its compartment, so there is nothing more to build.
sources="zlib"
