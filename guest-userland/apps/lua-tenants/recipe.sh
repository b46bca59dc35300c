# SPDX-License-Identifier: MIT
# Debian's own build of Lua 5.4.
packages="liblua5.4-dev"
pooled="liblua5.4.a"
headers="lua5.4 x86_64-linux-gnu arm-linux-gnueabihf aarch64-linux-gnu"
native="yes"
