// SPDX-License-Identifier: MIT
// Debian's nginx for x86-64, with rate limiting in shared memory, serves one page to ten clients.
// With --variants, only the server runs under the monitor.
#include <mvee.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "http.h"
#include "workload.h"

#define PORT 8080
#define CLIENTS 10
#define CONFIGURATION "/tmp/nginx.conf"

static long size = 4 << 10, workers = 1, requests = 300, limit = 1;

static char *write_page(void) {
  uint32_t random = random_stream(0);
  char *page = malloc(size);
  FILE *file = fopen("/tmp/page", "w");

  REQUIRE(page && file);
  for (long i = 0; i < size; i++) page[i] = random_next(&random);
  REQUIRE(fwrite(page, size, 1, file) == 1 && fclose(file) == 0);
  return page;
}

static void write_configuration(void) {
  static const char *const temporaries[] = {"client_body", "proxy", "fastcgi", "uwsgi", "scgi"};
  FILE *file = fopen(CONFIGURATION, "w");

  REQUIRE(file);
  fprintf(file, "daemon off; pid /tmp/nginx.pid; worker_processes %ld;\n", workers);
  fputs("events {}\nhttp {\naccess_log off; root /tmp;\n", file);
  for (size_t i = 0; i < sizeof temporaries / sizeof *temporaries; i++) {
    fprintf(file, "%1$s_temp_path /tmp/%1$s;\n", temporaries[i]);
  }
  // As in the paper, the limit is never reached.
  if (limit) {
    fputs("limit_req_zone $binary_remote_addr zone=all:1m rate=1000000r/s;\n", file);
    fputs("limit_req zone=all burst=1000000 nodelay;\n", file);
  }
  // Without reuseport, the first worker would take nearly every connection.
  fprintf(file, "server { listen 127.0.0.1:%d reuseport; }\n}\n", PORT);
  REQUIRE(fclose(file) == 0);
}

// They get a process, so that when one fails, the driver lives to pass on the server's status.
static pid_t start_clients(const char *page) {
  const pid_t clients = fork();

  REQUIRE(clients >= 0);
  if (clients) return clients;
  http_await(PORT);
  http_load(PORT, "/page", CLIENTS, 40 * workers, page, size);
  pinfold_region_begin("requests");
  http_load(PORT, "/page", CLIENTS, requests, page, size);
  pinfold_region_end("requests");
  exit(0);
}

int main(int argc, char **argv) {
  int server_status, clients_status, status;

  parse_options(argv, (struct option_row[]){{"size", &size, 1, 16 << 20, "bytes in the page"},
                                            {"workers", &workers, 1, 16, "worker processes"},
                                            {"requests", &requests, 1, 1 << 30, "requests in all"},
                                            {"limit", &limit, 0, 1, "0 leaves out rate limiting"},
                                            {0}});
  // The workers read the page as nobody.
  umask(022);
  const char *page = write_page();

  write_configuration();
  const pid_t server = fork();

  REQUIRE(server >= 0);
  if (!server)
    REQUIRE(!mvee_exec((char *[]){"/bin/nginx", "-e", "stderr", "-c", CONFIGURATION, NULL}));
  const pid_t clients = start_clients(page), first = wait(&status);

  if (first == server) {
    server_status = status;
    REQUIRE(!kill(clients, SIGKILL) && wait(&clients_status) == clients);
  } else {
    clients_status = status;
    REQUIRE(!kill(server, SIGQUIT) && wait(&server_status) == server);
  }
  REQUIRE(WIFEXITED(server_status));
  if (server_status) return WEXITSTATUS(server_status);
  REQUIRE(clients_status == 0);
  printf("served %ld requests for %ld bytes\n", requests, size);
}
