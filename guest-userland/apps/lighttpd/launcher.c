// SPDX-License-Identifier: MIT
// The real lighttpd checks Basic logins, with the credentials in a pool that mod_auth shares.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../common/site.h"
#include "../common/task.h"

// "guest:wrong"
#define ENCODED_WRONG "Z3Vlc3Q6d3Jvbmc="
#define HEADER_BYTES 1024

static long size = 8 << 10, logins = 10;
static char *page, *response;

// Returns the status. With 200, it requires the page.
static int log_in(const char *encoded) {
  int connection = site_connect(), status;
  size_t length = 0;

  REQUIRE(dprintf(connection, "GET " SITE_PAGE " HTTP/1.0\r\nAuthorization: Basic %s\r\n\r\n",
                  encoded) > 0);
  for (ssize_t got;
       (got = read(connection, response + length, HEADER_BYTES + size - length)) > 0;) {
    length += got;
  }
  close(connection);
  response[length] = '\0';

  const char *blank_line = strstr(response, "\r\n\r\n");
  REQUIRE(blank_line && sscanf(response, "HTTP/1.0 %d", &status) == 1);
  REQUIRE(status != 200 ||
          (response + length - size == blank_line + 4 && memcmp(blank_line + 4, page, size) == 0));
  return status;
}

static void serve(FILE *description) {
  char plugins[32];
  int listener = site_listen();

  snprintf(plugins, sizeof plugins, "/bin/%s", build_names[build]);
  pid_t server = start_application((char *[]){"lighttpd", SITE_ARGUMENTS, plugins, NULL}, listener);
  close(listener);
  for (long i = 0; i < logins; i++) REQUIRE(log_in(ENCODED_LOGIN) == 200);
  stop_clock();

  REQUIRE(log_in(ENCODED_WRONG) == 401);
  REQUIRE(log_in("????") == 400);
  REQUIRE(log_in(ENCODED_LOGIN) == 200);
  // After SIGTERM it would exit with 1 if it had not yet seen the last connection close.
  kill(server, SIGINT);
  await_success(server);
  fprintf(description, "%ld logins got a page with the checksum %08x, and a wrong one none", logins,
          checksum(strstr(response, "\r\n\r\n") + 4, size));
}

int main(int argc, char **argv) {
  parse_options(argv, (struct option_row[]){TASK_OPTIONS,
                                            {"size", &size, 1, 16 << 20, "bytes in the page"},
                                            {"logins", &logins, 1, 1 << 20, "timed requests"},
                                            {0}});
  page = write_site(size, "basic");
  REQUIRE((response = malloc(HEADER_BYTES + size + 1)));
  add_secret(PASSWORD, strlen(PASSWORD));
  add_secret(ENCODED_LOGIN, strlen(ENCODED_LOGIN));
  run_task(serve);
}
