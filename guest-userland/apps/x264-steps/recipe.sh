# SPDX-License-Identifier: MIT
# Debian's own build of x264's library.
packages="libx264-dev"
pooled="libx264.a"
headers="."
native="yes"
