// SPDX-License-Identifier: MIT
#include "site.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>

#include "files.h"
#include "workload.h"

char *write_site(long bytes, const char *method) {
  char *page = make_text(bytes);
  FILE *file = fopen("/tmp/lighttpd.conf", "w");

  REQUIRE(file && mkdir("/tmp/site", 0700) == 0);
  // In the first second of 1970, lighttpd takes its empty cache of dates to be current.
  REQUIRE(settimeofday(&(struct timeval){.tv_sec = 1000000000}, NULL) == 0);
  write_file("/tmp/site" SITE_PAGE, page, bytes);
  write_string("/tmp/users", USER ":site:" HASHED_LOGIN "\n");
  fprintf(file,
          "server.bind = \"/dev/stdin\"\n"
          "server.document-root = \"/tmp/site\"\n"
          "server.upload-dirs = (\"/tmp\")\n"
          "server.compat-module-load = \"disable\"\n"
          "server.feature-flags = (\"server.h2proto\" => \"disable\", \"auth.delay-invalid-creds\" "
          "=> \"disable\")\n"
          "server.modules = (\"mod_auth\", \"mod_authn_file\", \"mod_staticfile\")\n"
          "auth.backend = \"htdigest\"\n"
          "auth.backend.htdigest.userfile = \"/tmp/users\"\n"
          "auth.require = (\"/\" => (\"method\" => \"%s\", \"realm\" => \"site\", \"require\" => "
          "\"valid-user\"))\n",
          method);
  REQUIRE(fclose(file) == 0);
  return page;
}

static int open_socket(typeof(bind) *attach) {
  struct sockaddr_in address = {AF_INET, htons(SITE_PORT), {htonl(INADDR_LOOPBACK)}};
  int end = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

  REQUIRE(end >= 0 && setsockopt(end, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0);
  REQUIRE(attach(end, (struct sockaddr *)&address, sizeof address) == 0);
  return end;
}

int site_listen(void) {
  int listener = open_socket(bind);

  REQUIRE(listen(listener, 16) == 0);
  return listener;
}

int site_connect(void) { return open_socket(connect); }
