// SPDX-License-Identifier: MIT
// The real curl logs in to lighttpd for a page, with the password from its netrc file in a pool.
#include <string.h>
#include <unistd.h>

#include "../common/site.h"
#include "../common/task.h"

#define NETRC "/tmp/netrc"

static long size = 8 << 10;
static char *page;
static char *command[] = {"curl", "-qsSf", "--digest", "--netrc-file", NETRC, SITE_URL, NULL};

static void fetch(FILE *description) {
  size_t bytes;

  run_application(command);
  require_contents(OUTPUT, page, size);
  char *fetched = read_file(OUTPUT, &bytes);
  fprintf(description, "%zu bytes with the checksum %08x", bytes, checksum(fetched, bytes));
}

int main(int argc, char **argv) {
  parse_options(argv, (struct option_row[]){
                          TASK_OPTIONS, {"size", &size, 1, 16 << 20, "bytes in the page"}, {0}});
  page = write_site(size, "digest");
  write_string(NETRC, "machine 127.0.0.1 login " USER " password " PASSWORD "\n");
  add_secret(PASSWORD, strlen(PASSWORD));
  // It is as good as the password for this site.
  add_secret(HASHED_LOGIN, strlen(HASHED_LOGIN));

  start_peer((char *[]){"/bin/vanilla/lighttpd", SITE_ARGUMENTS, "/bin/vanilla", NULL},
             site_listen());
  // So that its start is not timed.
  usleep(200000);
  run_task(fetch);

  write_string(NETRC, "machine 127.0.0.1 login " USER " password wrong\n");
  require_refusal(command, "error: 401");
}
