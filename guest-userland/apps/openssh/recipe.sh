# SPDX-License-Identifier: MIT
# OpenSSH's client and server, with their own cryptography in place of OpenSSL's.
sources="OpenSSH"
programs="ssh"
peers="sshd sshd-session sshd-auth"
peer="openssh"

# The guest's kernel has no seccomp for a sandbox. On an x86 host, the x86 toolchain would also find
# the host's libcrypt.
configure() {
	autoconf $(each --without-%s openssl zlib hardening stackprotect retpoline pie) \
		$(each --disable-%s lastlog utmp utmpx wtmp wtmpx pkcs11 security-key) \
		--with-sandbox=no --with-privsep-user=nobody --with-privsep-path=/tmp/empty \
		--libexecdir=/bin/vanilla ac_cv_lib_crypt_crypt=no ac_cv_header_crypt_h=no
}

build() { make ssh; }

build_peers() { make $peers SSHDLIBS=no-crypt.c; }
