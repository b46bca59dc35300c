// SPDX-License-Identifier: MIT
// The real pigz, a parallel gzip, compresses a file of text.
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../common/files.h"
#include "workload.h"

#define TEXT "/tmp/text"
#define PACKED "/tmp/text.gz"
#define RESTORED "/tmp/restored"

// Returns the size of the output.
static long run_pigz(char **arguments, const char *output) {
  int file = open(output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644), status;
  posix_spawn_file_actions_t actions;
  pid_t pigz;

  REQUIRE(file >= 0);
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, file, STDOUT_FILENO);
  REQUIRE(posix_spawn(&pigz, "/bin/pigz", &actions, NULL, arguments, environ) == 0);
  posix_spawn_file_actions_destroy(&actions);

  REQUIRE(waitpid(pigz, &status, 0) == pigz);
  if (WIFSIGNALED(status)) fprintf(stderr, "pigz: %s\n", strsignal(WTERMSIG(status)));
  REQUIRE(status == 0);
  long bytes = lseek(file, 0, SEEK_END);
  close(file);
  return bytes;
}

int main(int argc, char **argv) {
  long size = 1 << 20, threads = 4;
  char count[24];

  parse_options(argv, (struct option_row[]){
                          {"size", &size, 1, 32 << 20, "bytes of text"},
                          {"threads", &threads, 1, 256, "compressing threads, for blocks of 128K"},
                          {0}});
  char *text = make_text(size);
  write_file(TEXT, text, size);
  snprintf(count, sizeof count, "%ld", threads);

  pinfold_region_begin("compress");
  long packed = run_pigz((char *[]){"pigz", "-cn", "-p", count, TEXT, NULL}, PACKED);
  pinfold_region_end("compress");

  run_pigz((char *[]){"pigz", "-cd", "-p", count, PACKED, NULL}, RESTORED);
  require_contents(RESTORED, text, size);
  printf("compressed %ld bytes to %ld\n", size, packed);
  return 0;
}
