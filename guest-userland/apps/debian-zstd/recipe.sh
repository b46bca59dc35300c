# SPDX-License-Identifier: MIT
# Debian's own executable, with its libraries.
packages="zstd liblz4-1 liblzma5 zlib1g"
files="zstd liblz4.so.1 liblzma.so.5 libz.so.1"
native="yes"
