// SPDX-License-Identifier: MIT
// Linked into a program or preloaded, this stands for its call of smv_main_init().
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "start.h"

// A program that was to be protected must not run without. It is too early for exit(), which would
// abort in undoing what the start-up code has not done yet.
static _Noreturn void give_up(const char *cause) {
  perror(cause);
  _exit(127);
}

__attribute__((constructor(102))) static void start_automatically(void) {
  const bool is_baseline = !strcmp(secure_getenv("SMV_THREAD_VIEWS") ?: "on", "off");
  struct settings wanted;

  // Such a program has asked for views itself, and keeps them.
  if (is_baseline && program_calls_library()) return;
  if (settings_read(&wanted)) give_up("SMV_SHARE takes main, heaps, stacks, malloc or none");
  wanted.unprotected |= is_baseline;
  if (start_views(wanted)) give_up("smv_main_init");
}
