# SPDX-License-Identifier: MIT
# Debian's own build of SQLite.
packages="libsqlite3-dev"
pooled="libsqlite3.a"
headers="."
native="yes"
