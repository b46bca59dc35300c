// SPDX-License-Identifier: MIT
// Runs /selftest, and ends as it did, but only once all its descendants have. The kernel's
// protection_keys exits half way, and goes on in a child.
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
  int status;

  prctl(PR_SET_CHILD_SUBREAPER, 1);
  pid_t first = fork();
  if (first == 0) return execl("/selftest", "selftest", NULL);
  if (waitpid(first, &status, 0) != first) return 1;
  while (wait(NULL) > 0) continue;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
