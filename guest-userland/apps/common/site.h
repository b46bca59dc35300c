// SPDX-License-Identifier: MIT
// A lighttpd site on 127.0.0.1, with one page for one user.
#ifndef SITE_H
#define SITE_H

#define SITE_PORT 8080
#define SITE_PAGE "/page"
#define SITE_URL "http://127.0.0.1:8080" SITE_PAGE
// The folder of the plug-ins follows.
#define SITE_ARGUMENTS "-D", "-f", "/tmp/lighttpd.conf", "-m"

#define USER "guest"
#define PASSWORD "hzkqvtmdrwcybfnjxglspaeoiu305172"
// "guest:PASSWORD" in base64, and the MD5 sum of "guest:site:PASSWORD".
#define ENCODED_LOGIN "Z3Vlc3Q6aHprcXZ0bWRyd2N5YmZuanhnbHNwYWVvaXUzMDUxNzI="
#define HASHED_LOGIN "dacbccac055d022f65e17a28d5b91e7b"

// `method` is basic or digest. Returns the page.
char *write_site(long bytes, const char *method);
// A socket for the server's standard input. A client can connect before the server is up.
int site_listen(void);
int site_connect(void);

#endif
