# SPDX-License-Identifier: MIT
# minizip and miniunz, which come with zlib.
sources="zlib"
programs="contrib/minizip/minizip contrib/minizip/miniunz"

configure() {
	# As in Debian's package, or miniunz could not decrypt.
	sed -i '/#define NOUNCRYPT/d' contrib/minizip/unzip.c
	./configure --static
}

build() {
	make libz.a
	# The makefile would add -O, and it links with no LDFLAGS.
	(cd contrib/minizip && make "CFLAGS=$CFLAGS -I../.. $LDFLAGS")
}
