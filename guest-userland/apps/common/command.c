// SPDX-License-Identifier: MIT
#include "command.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "files.h"
#include "workload.h"

#define RESTORED "text.restored"

pid_t start_command(char **arguments, const char *output) {
  posix_spawn_file_actions_t actions;
  char path[64];
  pid_t process;

  snprintf(path, sizeof path, "bin/%s", arguments[0]);
  posix_spawn_file_actions_init(&actions);
  if (output) {
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output, O_WRONLY | O_CREAT | O_TRUNC,
                                     0644);
  }
  REQUIRE(posix_spawn(&process, path, &actions, NULL, arguments, environ) == 0);
  posix_spawn_file_actions_destroy(&actions);
  return process;
}

void run_command(char **arguments, const char *output) {
  const pid_t process = start_command(arguments, output);
  int status;

  REQUIRE(waitpid(process, &status, 0) == process);
  if (WIFSIGNALED(status)) fprintf(stderr, "%s: %s\n", arguments[0], strsignal(WTERMSIG(status)));
  REQUIRE(status == 0);
}

void describe_file(const char *path) {
  size_t bytes;
  char *data = read_file(path, &bytes);

  printf("%zu bytes, with the checksum %08x\n", bytes, checksum(data, bytes));
  free(data);
}

void compress_text(long bytes, char **pack, char **unpack) {
  char *text = make_text(bytes);

  write_file(TEXT, text, bytes);
  pinfold_region_begin("compress");
  run_command(pack, PACKED);
  pinfold_region_end("compress");

  run_command(unpack, RESTORED);
  require_contents(RESTORED, text, bytes);
  printf("compressed %ld bytes to ", bytes);
  describe_file(PACKED);
}
