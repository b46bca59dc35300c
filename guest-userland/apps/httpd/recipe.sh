# SPDX-License-Identifier: MIT
# Apache httpd with the worker MPM, and only the modules that it needs to serve a file.
sources="httpd APR APR-util PCRE2"
programs="httpd"

apr=${PWD%/*/*}/apr/source
apr_util=${PWD%/*/*}/apr-util/source
pcre2=${PWD%/*/*}/pcre2/source

# What configure finds on Linux by running programs, where a cross build would fail or guess wrong.
answers=$(
	each ac_cv_%s=yes file__dev_zero mmap__dev_zero negative_eai struct_rlimit
	each ap_cv_%s=yes _atomic_builtins _atomic_builtins64 atomic_builtins atomic_builtins64
	each apr_cv_%s=yes accept4 dup3 epoll epoll_create1 epoll_wait_has_reliable_timeout \
		mutex_recursive mutex_robust_shared process_shared_works sock_cloexec \
		tcp_nodelay_with_cork
	each apu_cv_%s=yes explicit_bzero weak_symbols
	each %s=no ac_cv_o_nonblock_inherited ap_cv_void_ptr_lt_long
	echo apr_cv_pthreads_cflags=-pthread apr_cv_pthreads_lib=-lpthread

	# On an x86 host, the x86 toolchain also sees the host's own libraries.
	each ac_cv_%s=no header_systemd_sd_daemon_h header_uuid_uuid_h search_crypt \
		search_uuid_create search_uuid_generate
	each apu_cv_expat_%s=no system debian freebsd 1011 usrlocal
)

# Parts of APR-util that these modules never call. The first two would need expat and libcrypt.
# httpd's table of exports names them, but --gc-sections drops it.
unused='xml/% crypto/apr_passwd.lo dbd/% dbm/% ldap/% memcache/% redis/%'

build_pcre2() (
	cd "$pcre2"
	autoconf "--prefix=${PWD%/*}/installed" $(each --disable-%s shared unicode dependency-tracking)
	make install-libLTLIBRARIES install-nodist_includeHEADERS
)

configure() {
	patch -p1 <"${0%/*}/$name/pools.patch"
	# Each of the other scripts needs the one before it, so this library compiles beside them.
	build_pcre2 &
	# Outside its bindir, a cross build's apr-1-config takes APR to be installed in a sysroot.
	(cd "$apr" && autoconf "--bindir=$apr" $(each --disable-%s shared dso ipv6 lfs) \
		CC_FOR_BUILD=cc $answers)
	(cd "$apr_util" && autoconf "--with-apr=$apr" \
		$(each --without-%s pgsql sqlite2 sqlite3 odbc) $answers)
	wait $!
	autoconf "--with-apr=$apr" "--with-apr-util=$apr_util" "PCRE_CONFIG=$pcre2/pcre2-config" \
		--with-mpm=worker --enable-modules=none --enable-unixd=static \
		--enable-authz-core=static $answers
}

build() {
	(cd "$apr" && make)
	(cd "$apr_util" && make "OBJECTS_unix=\$(filter-out $unused,\$(OBJECTS_all))")
	# The makefile would build this generator for the guest, unless it is there and needs nothing.
	cc -DCROSS_COMPILE -o server/gen_test_char server/gen_test_char.c
	for folder in os server modules; do
		(cd $folder && make gen_test_char_OBJECTS=)
	done
	make httpd
}
