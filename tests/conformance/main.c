// SPDX-License-Identifier: MIT
// Runs the cases whose numbers are given, or all, and reports in the Test Anything Protocol.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "check.h"

// In guest time. A case that hangs must not take the others' results with it.
#define CASE_SECONDS 120

extern const struct test_case __start_cases[], __stop_cases[];
// A program may have none.
extern const struct role __start_roles[] __attribute__((weak)),
    __stop_roles[] __attribute__((weak));

// Shared with the case's processes.
static struct {
  atomic_bool checked, skipped;
  char note[200];
  // A constant of this program, if the case is expected to fail.
  const char *excuse;
} *outcome;

void check_that(bool holds, const char *text, const char *file, int line) {
  if (!outcome->checked) outcome->checked = true;
  if (holds) return;
  if (!*outcome->note) snprintf(outcome->note, sizeof outcome->note, "%s:%d: %s", file, line, text);
  _exit(1);
}

void skip(const char *reason) {
  snprintf(outcome->note, sizeof outcome->note, "SKIP %s", reason);
  outcome->skipped = true;
  _exit(0);
}

void expect_failure(bool applies, const char *why) {
  if (applies) outcome->excuse = why;
}

static int wait_for(pid_t child) {
  sigset_t ended;
  int status;

  sigemptyset(&ended);
  sigaddset(&ended, SIGCHLD);
  if (sigtimedwait(&ended, NULL, &(struct timespec){.tv_sec = CASE_SECONDS}) < 0) {
    strcpy(outcome->note, "it hung");
    kill(-child, SIGKILL);
    sigwaitinfo(&ended, NULL);
  }
  waitpid(child, &status, 0);
  return status;
}

static bool passes(const struct test_case *test) {
  sigset_t ended, before;

  memset(outcome, 0, sizeof *outcome);
  sigemptyset(&ended);
  sigaddset(&ended, SIGCHLD);
  sigprocmask(SIG_BLOCK, &ended, &before);
  pid_t child = fork();
  if (child == 0) {
    setpgid(0, 0);
    sigprocmask(SIG_SETMASK, &before, NULL);
    test->run();
    _exit(0);
  }
  int status = wait_for(child);
  sigprocmask(SIG_SETMASK, &before, NULL);

  // What the case left running would hold on to its pools.
  kill(-child, SIGKILL);
  if (outcome->skipped) return true;
  if (!*outcome->note && status) sprintf(outcome->note, "wait status %#x", status);
  if (!*outcome->note && !outcome->checked) strcpy(outcome->note, "it checked nothing");
  if (outcome->excuse && !*outcome->note) {
    outcome->excuse = NULL;
    strcpy(outcome->note, "it passed, and was expected to fail");
  }
  return !*outcome->note;
}

static bool chosen(int number, char **words) {
  for (char **word = words; *word; word++) {
    if (atoi(*word) == number) return true;
  }
  return !*words;
}

static int play(const char *name, const char *argument) {
  for (const struct role *role = __start_roles; role < __stop_roles; role++) {
    if (!strcmp(role->name, name)) return role->run((void *)strtoul(argument, NULL, 16));
  }
  return 127;
}

int main(int argc, char **argv) {
  int ran = 0, checked = 0, failed = 0;

  setlinebuf(stdout);
  outcome = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (argc == 4 && !strcmp(argv[1], "--role")) return play(argv[2], argv[3]);

  for (int number = 1; number < 1000; number++) {
    for (const struct test_case *test = __start_cases; test < __stop_cases; test++) {
      if (test->number != number || !chosen(number, argv + 1)) continue;
      bool ok = passes(test);
      const char *excuse = ok ? NULL : outcome->excuse;

      printf("%s %d - %s", ok ? "ok" : "not ok", number, test->title);
      if (excuse) printf(" # TODO %s: %s", excuse, outcome->note);
      if (!excuse && *outcome->note) printf(" # %s", outcome->note);
      putchar('\n');
      ran++;
      failed += !ok && !excuse;
      checked += !outcome->skipped;
    }
  }
  printf("1..%d\n", ran);
  return failed || !checked;
}
