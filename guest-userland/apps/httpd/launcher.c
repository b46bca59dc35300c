// SPDX-License-Identifier: MIT
// The real Apache httpd, with the worker MPM, serves one page to four clients.
// With --variants, only the server runs under the monitor.
#include <fcntl.h>
#include <mvee.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../common/files.h"
#include "http.h"
#include "workload.h"

#define PORT 8080
#define CLIENTS 4
#define CONFIGURATION "/tmp/httpd.conf"
#define PAGE "/page"

enum { SHARED, PRIVATE };

static long size = 8 << 10, workers = 1, threads = 8, requests = 1000, pools = SHARED;

// Neither is reaped before the end, so a signal cannot reach another process with the same id.
static pid_t server, clients;

static char *write_page(void) {
  uint32_t random = random_stream(0);
  char *page = malloc(size);
  FILE *file = fopen("/tmp" PAGE, "w");

  REQUIRE(page && file);
  for (long i = 0; i < size; i++) page[i] = 'a' + random_below(&random, 26);
  REQUIRE(fwrite(page, size, 1, file) == 1 && fclose(file) == 0);
  return page;
}

static void write_configuration(void) {
  FILE *file = fopen(CONFIGURATION, "w");

  REQUIRE(file);
  fprintf(file, "Listen 127.0.0.1:%d\n", PORT);
  fprintf(file, "ThreadLimit %1$ld\nThreadsPerChild %1$ld\n", threads);
  fprintf(file, "ServerLimit %1$ld\nStartServers %1$ld\n", workers);
  fprintf(file, "MaxRequestWorkers %1$ld\nMaxSpareThreads %1$ld\n", workers * threads);
  fputs(
      "MinSpareThreads 1\n"
      "ThreadStackSize 262144\n"
      "ServerName localhost\n"
      "User #65534\n"
      "Group #65534\n"
      "DocumentRoot /tmp\n"
      "DefaultRuntimeDir /tmp\n"
      "PidFile httpd.pid\n"
      "ErrorLog /proc/self/fd/2\n"
      "ErrorLogFormat \"httpd %l: %M% (%E)\"\n",
      file);
  REQUIRE(fclose(file) == 0);
}

// Returns its error log. The server leads a process group of its own.
static FILE *start_server(void) {
  char *arguments[] = {"/bin/httpd",
                       "-DFOREGROUND",
                       "-d",
                       "/tmp",
                       "-f",
                       CONFIGURATION,
                       pools == PRIVATE ? "-DPRIVATE_POOLS" : NULL,
                       NULL};
  int log[2];

  // The child's first thread starts the workers, so it stays in the master's view. With private
  // pools so does its second, which is the listener: see pools.patch.
  REQUIRE(setenv("SMV_MASTERS", pools == PRIVATE ? "2" : "1", true) == 0);
  REQUIRE(pipe2(log, O_CLOEXEC) == 0);
  REQUIRE((server = fork()) >= 0);
  if (!server) {
    REQUIRE(dup2(log[1], STDERR_FILENO) >= 0 && !setpgid(0, 0));
    REQUIRE(!mvee_exec(arguments));
  }
  close(log[1]);
  return fdopen(log[0], "r");
}

// They get a process, so that when one fails, the driver lives to show the server's reason.
static void start_clients(const char *page) {
  REQUIRE((clients = fork()) >= 0);
  if (clients) return;

  http_await(PORT);
  // The port opens before the child has its threads.
  http_load(PORT, PAGE, CLIENTS, CLIENTS + 2 * workers * threads, page, size);
  pinfold_region_begin("requests");
  http_load(PORT, PAGE, CLIENTS, requests, page, size);
  pinfold_region_end("requests");
  exit(0);
}

static void await_end(pid_t process) {
  siginfo_t end;

  REQUIRE(waitid(P_PID, process, &end, WEXITED | WNOWAIT) == 0);
}

static void *stop_server_after_clients(void *unused) {
  await_end(clients);
  kill(server, SIGTERM);
  await_end(server);
  // If it crashed, its child would hold the log open.
  kill(-server, SIGKILL);
  return NULL;
}

// httpd replaces a child that dies, and only its log tells.
static bool is_fatal(const char *line) {
  static const char *const signs[] = {"exit signal", "did not exit",
                                      "httpd emerg:", "httpd alert:", "httpd crit:"};

  for (size_t i = 0; i < sizeof signs / sizeof *signs; i++) {
    if (strstr(line, signs[i])) return true;
  }
  return false;
}

// Shows all but routine notices until the server is gone. Returns false if its child failed.
static bool watch_log(FILE *log) {
  bool healthy = true;
  char line[1024];

  while (fgets(line, sizeof line, log)) {
    bool fatal = is_fatal(line);

    if (fatal || !strstr(line, "httpd notice:")) fputs(line, stderr);
    if (fatal) kill(clients, SIGKILL);
    healthy &= !fatal;
  }
  kill(clients, SIGKILL);
  return healthy;
}

int main(int argc, char **argv) {
  int server_status, clients_status;
  pthread_t stopper;

  parse_options(argv,
                (struct option_row[]){{"size", &size, 1, 16 << 20, "bytes in the page"},
                                      {"workers", &workers, 1, 16, "worker processes"},
                                      {"threads", &threads, 1, 1024, "threads in each"},
                                      {"requests", &requests, 1, 1 << 30, "requests in all"},
                                      {"pools", &pools, .help = "who reuses a request's memory",
                                       .names = (const char *const[]){"shared", "private", NULL}},
                                      {0}});
  // The child reads the page as nobody.
  umask(022);
  char *page = write_page();
  write_configuration();

  FILE *log = start_server();
  REQUIRE(log);
  start_clients(page);
  REQUIRE(pthread_create(&stopper, NULL, stop_server_after_clients, NULL) == 0);
  bool child_healthy = watch_log(log);
  pthread_join(stopper, NULL);

  REQUIRE(waitpid(server, &server_status, 0) == server);
  REQUIRE(waitpid(clients, &clients_status, 0) == clients);
  if (WIFSIGNALED(server_status))
    fprintf(stderr, "httpd: %s\n", strsignal(WTERMSIG(server_status)));
  // The monitor has statuses of its own.
  if (WEXITSTATUS(server_status)) return WEXITSTATUS(server_status);
  REQUIRE(child_healthy);
  REQUIRE(server_status == 0);
  REQUIRE(clients_status == 0);
  printf("served %ld requests for %ld bytes\n", requests, size);
  return 0;
}
