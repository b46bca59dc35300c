# SPDX-License-Identifier: MIT
# OpenSSL's libcrypto with RSA and little else, linked into a small client.
sources="OpenSSL"
programs="rsa-check"

# A shred can call neither assembly nor the thread library. "bulk" is most of the algorithms.
configure() {
	bits=$(echo '__SIZEOF_POINTER__ * 8' | $CC -E -P -)
	perl Configure "linux-generic$(($bits))" $(each no-%s \
		asm threads bulk shared pic module apps tests docs makedepend autoload-config \
		dh ecx ml-dsa ml-kem slh-dsa http sock quic tls dtls secure-memory rfc3779 ocb)
}

build() {
	make build_generated
	make libcrypto.a
	# By make's own rule for a program of one file.
	make --file=/dev/null --always-make "CFLAGS=$CFLAGS -Iinclude" LDLIBS=libcrypto.a rsa-check
}
