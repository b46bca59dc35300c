// SPDX-License-Identifier: MIT
// Runs each argument as a command in /selftests, and waits for all its descendants too: the
// kernel's protection_keys exits half way, and goes on in a child. Ends as the first failure did.
// Tabs separate a command's words.
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_WORDS 64

static int run(char *command) {
  int status;
  pid_t first = fork();

  if (first == 0) {
    char *words[MAX_WORDS + 1] = {0};

    for (int i = 0; i < MAX_WORDS; i++) words[i] = strsep(&command, "\t");
    _exit(chdir("/selftests") ?: execv(words[0], words));
  }
  if (waitpid(first, &status, 0) != first) return 1;
  while (wait(NULL) > 0) continue;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int main(int argc, char **argv) {
  int result = 0;

  prctl(PR_SET_CHILD_SUBREAPER, 1);
  while (*++argv) {
    int status = run(*argv);

    dprintf(STDOUT_FILENO, "\n%s - %s exits with %d\n", status ? "not ok" : "ok", *argv, status);
    result = result ?: status;
  }
  return result;
}
