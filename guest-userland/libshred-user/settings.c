// SPDX-License-Identifier: MIT
#include "settings.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "keys.h"
#include "pools.h"
#include "rules.h"
#include "state.h"
#include "thread.h"

struct settings shred_settings;
struct shred_driver shred_driver;

void shred_die(const char *format, ...) {
  va_list arguments;

  va_start(arguments, format);
  dprintf(STDERR_FILENO, "libshred-user: ");
  vdprintf(STDERR_FILENO, format, arguments);
  dprintf(STDERR_FILENO, "\n");
  va_end(arguments);
  abort();
}

void shred_change_settings(uint32_t closed) {
  mprotect(&shred_settings, sizeof shred_settings, PROT_READ | PROT_WRITE);
  shred_settings.closed = closed;
  mprotect(&shred_settings, sizeof shred_settings, PROT_READ);
}

static unsigned number(const char *name, unsigned otherwise, unsigned most) {
  const char *text = secure_getenv(name);
  char *end;

  if (!text) return otherwise;
  unsigned long long value = strtoull(text, &end, 10);
  if (end == text || *end || value > most) shred_die("%s must be from 0 to %u", name, most);
  return value;
}

static bool uses_keys(void) {
  const char *name = secure_getenv("SHRED_MECHANISM");

  if (!name) return HAS_KEYS;
  if (!strcmp(name, "mprotect")) return false;
  if (HAS_KEYS && !strcmp(name, "pkeys")) return true;
  shred_die("SHRED_MECHANISM must be %smprotect, not %s", HAS_KEYS ? "pkeys or " : "", name);
}

static void *memory_of_this_process(size_t bytes) {
  void *at = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  if (at == MAP_FAILED || madvise(at, bytes, MADV_WIPEONFORK)) shred_die("%m");
  return at;
}

static void start_child(void) {
  if (HAS_KEYS && shred_settings.closed) shred_keys_give_back();
}

// Ahead of the program's own constructors, and outside any region that it marks.
__attribute__((constructor(101))) static void read_settings(void) {
  const char *policy = secure_getenv("SHRED_POLICY");
  const bool unprotected = policy && !strcmp(policy, "none");
  const int before = errno;

  shred_settings = (struct settings){
      .uses_keys = uses_keys(),
      .domains = number("SHRED_DOMAINS", 0, MAX_DOMAINS),
      .eviction_rate = number("SHRED_EVICTION_RATE", 100, 100),
      .seed = number("SHRED_SEED", 1, UINT_MAX),
      .policy = policy && !unprotected ? *shred_load_policy(policy) : PF_POLICY,
      .pools = memory_of_this_process(sizeof(struct pools)),
      .keys = memory_of_this_process(sizeof(struct keys)),
  };
  const char *objection = pf_check_policy(&shred_settings.policy);
  if (objection) shred_die("the policy %s", objection);
  shred_change_settings(0);

  shred_driver.unprotected = unprotected;
  shred_driver.directory = shred_settings.pools->directory;
  mprotect(&shred_driver, sizeof shred_driver, PROT_READ);
  shred_watch_threads();
  pthread_atfork(NULL, NULL, start_child);
  errno = before;
}
