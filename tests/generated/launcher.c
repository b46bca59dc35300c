// SPDX-License-Identifier: MIT
// Usage: launcher FOLDER MILLISECONDS
// Runs each program in the folder under that time limit, so that many can share one boot.
#include <dirent.h>
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void run(const char *name, const struct timespec *limit) {
  sigset_t ended;
  sigemptyset(&ended);
  sigaddset(&ended, SIGCHLD);
  sigprocmask(SIG_BLOCK, &ended, NULL);

  dprintf(STDOUT_FILENO, "@start %s\n", name);
  pid_t child = fork();
  if (child < 0) err(1, "fork");
  if (child == 0) {
    sigprocmask(SIG_UNBLOCK, &ended, NULL);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    execl(name, name, NULL);
    err(127, "%s", name);
  }

  int status, late = sigtimedwait(&ended, NULL, limit) < 0;
  if (late) {
    kill(child, SIGKILL);
    sigwaitinfo(&ended, NULL);
  }
  waitpid(child, &status, 0);
  if (late)
    dprintf(STDOUT_FILENO, "@end timeout\n");
  else if (WIFSIGNALED(status))
    dprintf(STDOUT_FILENO, "@end signal %d\n", WTERMSIG(status));
  else
    dprintf(STDOUT_FILENO, "@end exit %d\n", WEXITSTATUS(status));
}

int main(int argc, char **argv) {
  if (argc != 3) errx(2, "usage: launcher FOLDER MILLISECONDS");
  long milliseconds = atol(argv[2]);
  struct timespec limit = {milliseconds / 1000, milliseconds % 1000 * 1000000};
  struct dirent **entries;
  int count = scandir(argv[1], &entries, NULL, alphasort);
  if (count < 0 || chdir(argv[1])) err(1, "%s", argv[1]);
  for (int i = 0; i < count; i++)
    if (entries[i]->d_name[0] != '.') run(entries[i]->d_name, &limit);
}
