# SPDX-License-Identifier: MIT
# Debian's own build of libquantum.
packages="libquantum-dev"
pooled="libquantum.a"
linked="-lgomp"
headers="."
native="yes"
