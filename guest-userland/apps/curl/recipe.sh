# SPDX-License-Identifier: MIT
# curl with libcurl linked in: HTTP with Digest authentication, and no TLS.
sources="curl"
programs="src/curl"
peer="lighttpd"

configure() {
	autoconf $(each --disable-%s \
		shared dependency-tracking docs manual libcurl-option threaded-resolver ipv6 \
		unix-sockets ftp file ipfs ldap rtsp proxy dict telnet tftp pop3 imap smb smtp gopher \
		mqtt websockets basic-auth bearer-auth kerberos-auth negotiate-auth aws ntlm \
		sha512-256 cookies doh mime form-api alt-svc hsts) \
		$(each --without-%s ssl zlib brotli zstd libpsl libidn2 nghttp2 librtmp libgsasl)
}

build() {
	(cd lib && make libcurl.la)
	(cd src && make curl)
}
