# SPDX-License-Identifier: MIT
# Debian's own build of bzip2's library.
packages="libbz2-dev"
pooled="libbz2.a"
headers="."
native="yes"
