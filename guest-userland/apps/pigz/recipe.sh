# SPDX-License-Identifier: MIT
# pigz, the parallel gzip, with zlib linked in.
sources="pigz zlib"
programs="pigz"
native="yes"

zlib=${PWD%/*/*}/zlib/source

configure() { (cd "$zlib" && ./configure --static); }

build() {
	(cd "$zlib" && make libz.a)
	# Only compression level 11 uses Zopfli.
	make "CC=$CC" "CFLAGS=$CFLAGS -I$zlib -DNOZOPFLI" ZOP= "LIBS=$zlib/libz.a -pthread"
}
