# SPDX-License-Identifier: MIT
# memcached with a pool for each client, as a library whose main() has another name.
sources="memcached"
packages="libevent-dev"
programs="libmemcached.a"
linked="libmemcached.a libevent_core.a"
native="yes"

configure() {
	patch -p1 <"${0%/*}/$name/pools.patch"
	# The packages' libevent has a time_t of the word's size.
	CPPFLAGS="-U_TIME_BITS -isystem $PACKAGES/usr/include" LDFLAGS="-L$PACKAGES/usr/lib/$target" \
		autoconf --disable-extstore --disable-docs --disable-coverage ac_cv_c_endian=little \
		ac_cv_c_alignment=need
}

build() {
	objects=$(command make -s --eval='objects: ; @echo $(memcached_OBJECTS)' objects)
	make "CFLAGS=$CFLAGS -pthread -Dmain=memcached_main -I${0%/*}/../include" $objects
	"$AR" rcsD libmemcached.a $objects
}
