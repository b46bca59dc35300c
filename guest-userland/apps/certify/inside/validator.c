// SPDX-License-Identifier: MIT
// The validator decides what may be signed. It expects that the parser may have been taken over.
#include "part.h"

#define DOMAIN ".example.org"
#define MAX_DAYS 365

void salus_setup(void) { salus_syscalls_keep(NULL, 0); }

// One host of our domain, and no wildcard.
static bool is_ours(const char *name) {
  const char *next = name;

  while ((*next >= 'a' && *next <= 'z') || (*next >= '0' && *next <= '9') || *next == '-') next++;
  return next > name && !strcmp(next, DOMAIN);
}

static long validate(void *job) {
  struct certificate wanted;
  struct salus_note digest;
  const long error = receive_from(PARSER, job, &digest, &wanted);

  if (error) return error;
  if (wanted.name[sizeof wanted.name - 1] || !is_ours(wanted.name) || !wanted.days ||
      wanted.days > MAX_DAYS)
    return -EDOM;
  return pass_to(SIGNER, job, &digest);
}

SALUS_ENTRIES([HANDLE] = validate);
