# SPDX-License-Identifier: MIT
# Sjeng from Debian's source, as a library that calls the launcher for its input and output.
sources="Sjeng"
packages="libgdbm-dev"
programs="libsjeng.a"
pooled="libsjeng.a"
linked="libgdbm.a"
native="yes"

build() {
	printf '#define %s\n' 'VERSION "11.2"' HAVE_LIBGDBM HAVE_GETTIMEOFDAY HAVE_SYS_TIME_H \
		TIME_WITH_SYS_TIME >config.h
	rm blob2.c
	# It was written for 32 bits. With wider numbers it would play other games.
	sed -i -E 's/\blong( int)?\b/int/g' *.[ch]
	objects=$(ls *.c | sed 's/c$/o/')
	make -f /dev/null $objects "CFLAGS=$CFLAGS -std=gnu89 -w -fcommon -fsigned-char -fno-builtin-printf \
		-I$PACKAGES/usr/include"
	objcopy=${AR%ar}objcopy
	"$objcopy" --redefine-sym main=sjeng_main --redefine-sym rinput=sjeng_reads sjeng.o
	"$objcopy" --redefine-sym interrupt=sjeng_is_interrupted search.o
	"$AR" rcsD libsjeng.a $objects
	"$objcopy" -D --redefine-sym printf=sjeng_prints libsjeng.a
}
