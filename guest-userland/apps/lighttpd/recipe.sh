# SPDX-License-Identifier: MIT
# lighttpd, with authentication in plug-ins.
sources="lighttpd"
programs="out/build/lighttpd out/build/mod_auth.so out/build/mod_authn_file.so"

# Naming the system makes it a cross build, even for an x86 guest. On an x86 host, that guest's
# toolchain would also find the host's libcrypt.
configure() {
	cmake -S. -Bout "-GUnix Makefiles" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_BUILD_TYPE=None \
		-DWITH_PCRE2=OFF -DWITH_ZLIB=OFF $(each -DHAVE_%s=0 CRYPT_H LIBCRYPT CRYPT CRYPT_R)
}

# The patch edits CMakeLists.txt, and to read that again is no part of the time of a build.
refresh() { cmake out; }

build() { (cd out && make lighttpd mod_auth mod_authn_file); }
