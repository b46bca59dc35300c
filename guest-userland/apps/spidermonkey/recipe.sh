# SPDX-License-Identifier: MIT
# Debian's shell of SpiderMonkey, the JavaScript engine of Firefox, with its libraries.
packages="libmozjs-102-dev libreadline8 libtinfo6 zlib1g"
files="js102 libreadline.so.8 libtinfo.so.6 libz.so.1"
native="yes"
