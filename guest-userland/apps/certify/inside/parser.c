// SPDX-License-Identifier: MIT
// The parser is the part that hostile input reaches. It has no secret and no system call.
#include "part.h"

void salus_setup(void) { salus_syscalls_keep(NULL, 0); }

// `word` starts as zeros, and keeps one at its end.
static bool read_word(const char **next, char *word, size_t room) {
  size_t length = 0;

  while (**next == ' ') ++*next;
  while (**next > ' ' && **next <= '~' && length < room - 1) word[length++] = *(*next)++;
  return length && (**next == ' ' || !**next);
}

static bool read_number(const char **next, uint32_t *number) {
  char digits[10] = "";

  if (!read_word(next, digits, sizeof digits)) return false;
  for (const char *digit = digits; *digit; digit++) {
    if (*digit < '0' || *digit > '9') return false;
    *number = *number * 10 + (*digit - '0');
  }
  return true;
}

static long parse(void *argument) {
  struct job *job = argument;
  struct certificate parsed = {0};
  char request[sizeof job->request + 1] = "";
  const char *next = request;

  if (!salus_is_foreign(job, sizeof *job)) return -EFAULT;
  take_copy(request, job->request, sizeof job->request);
  if (!read_word(&next, parsed.name, sizeof parsed.name) || !read_number(&next, &parsed.days) ||
      !read_word(&next, parsed.public_key, sizeof parsed.public_key) || *next)
    return -EPROTO;

  const struct salus_note digest = digest_of(&parsed);
  job->certificate = parsed;
  return pass_to(VALIDATOR, job, &digest);
}

SALUS_ENTRIES([HANDLE] = parse);
