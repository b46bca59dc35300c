// SPDX-License-Identifier: MIT
// memcached reads each client's requests into a pool of that client's. The region is "requests".
#include <stdlib.h>
#include <unistd.h>

#include "cache_load.h"
#include "workload.h"

int memcached_main(int argc, char **argv);

int main(int argc, char **argv) {
  long threads = 4, clients = 32, requests = 500;
  char count[24];

  parse_options(argv, (struct option_row[]){
                          {"threads", &threads, 1, 64, "threads of the server, and of the load"},
                          {"clients", &clients, 1, 512, "connections"},
                          {"requests", &requests, 1, 1 << 30, "requests that each thread makes"},
                          {0}});
  snprintf(count, sizeof count, "%ld", threads);
  char *arguments[] = {CACHE_ARGUMENTS(count)};
  const pid_t server = fork();

  REQUIRE(server >= 0);
  if (!server) exit(memcached_main(sizeof arguments / sizeof *arguments - 1, arguments));
  cache_load(server, threads, clients, requests);
  return 0;
}
