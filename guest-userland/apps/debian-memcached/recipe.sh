# SPDX-License-Identifier: MIT
# Debian's own executable, with its libraries.
packages="memcached libevent-2.1-7 libsasl2-2 libssl3"
files="memcached libevent-2.1.so.7 libsasl2.so.2 libssl.so.3 libcrypto.so.3"
native="yes"
