# SPDX-License-Identifier: MIT
# Debian's own executable, with its libraries.
packages="pbzip2 libbz2-1.0 libstdc++6"
files="pbzip2 libbz2.so.1.0 libstdc++.so.6"
native="yes"
