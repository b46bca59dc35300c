// SPDX-License-Identifier: MIT
#include "task.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe.h"

// Everyone's standard error. It is shown if the task fails.
#define LOG "/tmp/log"

const char *const build_names[] = {"shreds", "plain", "baseline", NULL};
long build, probes = 1;

static bool probing;
static unsigned char inverted[MAX_PIECES * PIECE_BYTES];
static size_t secret_bytes;

void add_secret(const void *secret, size_t bytes) {
  bytes -= bytes % PIECE_BYTES;
  REQUIRE(bytes && secret_bytes + bytes <= sizeof inverted);
  for (const unsigned char *at = secret; bytes--; at++) inverted[secret_bytes++] = ~*at;
}

static pid_t start(const char *path, char **arguments, int input, bool is_peer) {
  char *environment[] = {probing && !is_peer ? "LD_PRELOAD=" PROBE_LIBRARY : NULL, NULL};
  posix_spawn_file_actions_t actions;
  pid_t process;

  posix_spawn_file_actions_init(&actions);
  if (input >= 0) posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, is_peer ? "/dev/null" : OUTPUT,
                                   O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, LOG, O_WRONLY | O_CREAT | O_APPEND,
                                   0600);
  REQUIRE(posix_spawn(&process, path, &actions, NULL, arguments, environment) == 0);
  posix_spawn_file_actions_destroy(&actions);
  return process;
}

static const char *path_of(const char *name) {
  static char path[64];

  snprintf(path, sizeof path, "/bin/%s/%s", build_names[build], name);
  return path;
}

pid_t start_application(char **arguments, int input) {
  const char *path = path_of(arguments[0]);

  if (!probing) pinfold_region_begin("task");
  return start(path, arguments, input, false);
}

void stop_clock(void) {
  if (!probing) pinfold_region_end("task");
}

static int await_exit(pid_t process) {
  int status;

  REQUIRE(waitpid(process, &status, 0) == process);
  if (WIFSIGNALED(status)) fprintf(stderr, "%s\n", strsignal(WTERMSIG(status)));
  REQUIRE(WIFEXITED(status));
  return WEXITSTATUS(status);
}

void await_success(pid_t process) { REQUIRE(await_exit(process) == 0); }

void run_application(char **arguments) {
  await_success(start_application(arguments, -1));
  stop_clock();
}

pid_t start_peer(char **arguments, int input) {
  return start(arguments[0], arguments, input, true);
}

void require_refusal(char **arguments, const char *message) {
  REQUIRE(await_exit(start(path_of(arguments[0]), arguments, -1, false)) != 0);
  REQUIRE(strstr(read_file(LOG, NULL), message) || strstr(read_file(OUTPUT, NULL), message));
}

static void show_log(int status, void *unused) {
  if (status && access(LOG, F_OK) == 0) fputs(read_file(LOG, NULL), stderr);
}

static char *describe(void (*task)(FILE *)) {
  char *text;
  size_t length;
  FILE *description = open_memstream(&text, &length);

  task(description);
  REQUIRE(fclose(description) == 0);
  return text;
}

// Over the task's processes, which run one after another.
static struct findings probe(void (*task)(FILE *), const char *expected) {
  struct findings all = {0};
  size_t bytes;

  write_string(PROBE_FINDINGS, "");
  REQUIRE(strcmp(describe(task), expected) == 0);
  struct findings *each = (void *)read_file(PROBE_FINDINGS, &bytes);
  REQUIRE(bytes && bytes % sizeof all == 0);
  for (; bytes; bytes -= sizeof all, each++) {
    all.looks += each->looks;
    all.pieces += each->pieces;
    all.total_kib = MAX(all.total_kib, each->total_kib);
    all.pinned_kib = MAX(all.pinned_kib, each->pinned_kib);
    all.refused_pages = MAX(all.refused_pages, each->refused_pages);
  }
  return all;
}

void run_task(void (*task)(FILE *)) {
  on_exit(show_log, NULL);
  char *output = describe(task);

  printf("output: %s\n", output);
  if (!probes) return;

  probing = true;
  struct findings memory = probe(task, output);
  printf("memory: %ld KiB, of which %ld in pools\n", memory.total_kib, memory.pinned_kib);

  REQUIRE(secret_bytes);
  write_file(PROBE_SECRETS, inverted, secret_bytes);
  struct findings scan = probe(task, output);
  printf("scanner: %ld pieces of the secret in %ld searches, and %ld pages refused\n", scan.pieces,
         scan.looks, scan.refused_pages);
  probing = false;
}
