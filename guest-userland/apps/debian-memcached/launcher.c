// SPDX-License-Identifier: MIT
// Debian's memcached serves gets and sets.
#include "../common/command.h"
#include "cache_load.h"
#include "workload.h"

int main(int argc, char **argv) {
  long threads = 4, clients = 32, requests = 500;
  char count[24];

  parse_options(argv, (struct option_row[]){
                          {"threads", &threads, 1, 64, "threads of the server, and of the load"},
                          {"clients", &clients, 1, 512, "connections"},
                          {"requests", &requests, 1, 1 << 30, "requests that each thread makes"},
                          {0}});
  snprintf(count, sizeof count, "%ld", threads);
  cache_load(start_command((char *[]){CACHE_ARGUMENTS(count)}, NULL), threads, clients, requests);
  return 0;
}
