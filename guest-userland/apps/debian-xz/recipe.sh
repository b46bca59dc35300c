# SPDX-License-Identifier: MIT
# Debian's own executable, with its libraries.
packages="xz-utils liblzma5"
files="xz liblzma.so.5"
native="yes"
