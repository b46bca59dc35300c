# SPDX-License-Identifier: MIT
# Debian's own build of HMMER 2.3.
packages="libhmmer2-dev libsquid-dev"
pooled="libhmmer.a libsquid.a"
# Both define two functions. As between shared libraries, the first counts.
linked="-Wl,--allow-multiple-definition"
headers="hmmer2 biosquid"
native="yes"
