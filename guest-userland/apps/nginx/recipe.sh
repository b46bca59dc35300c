# SPDX-License-Identifier: MIT
# Debian's own nginx executable for x86-64, with its libraries: code that comes without source.
architecture="x86"
packages="nginx libcrypt1 libpcre2-8-0 libssl3 zlib1g"
files="nginx libcrypt.so.1 libpcre2-8.so.0 libssl.so.3 libcrypto.so.3 libz.so.1"
