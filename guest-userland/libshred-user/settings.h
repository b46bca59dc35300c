// SPDX-License-Identifier: MIT
// What the environment chose when the program started.
#ifndef LIBSHRED_USER_SETTINGS_H
#define LIBSHRED_USER_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

#include "policy.h"
#include "rights.h"

// As many as the driver has.
#define MAX_DOMAINS (HAS_KEYS ? KEY_COUNT - 2 : 14)
#define PAGE_BYTES 4096

#pragma GCC visibility push(hidden)

// Read-only but in shred_change_settings(), or a stray write could switch protection off.
extern struct __attribute__((aligned(PAGE_BYTES))) settings {
  // The mechanism is pkeys, and not mprotect.
  bool uses_keys;
  // How many keys to take, or 0 for all that the program has left.
  int domains;
  // The percentage of misses that evict. The rest fall back on page protection.
  unsigned eviction_rate;
  unsigned seed;
  struct pf_policy policy;
  // In the rights register, the bit that closes each key that has been taken.
  uint32_t closed;
  // A child of fork() finds both full of zeros.
  struct pools *pools;
  struct keys *keys;
} shred_settings;

void shred_change_settings(uint32_t closed);

// Loads a policy that was linked on its own, for an address of its own. Its entry point is its
// struct pf_policy.
const struct pf_policy *shred_load_policy(const char *path);

// Prints the message, and aborts.
_Noreturn __attribute__((cold, format(printf, 1, 2))) void shred_die(const char *format, ...);

#pragma GCC visibility pop

#endif
