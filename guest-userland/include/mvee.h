/* SPDX-License-Identifier: MIT */
/* For a program that runs as several variants. There is nothing to link. */
#ifndef MVEE_H
#define MVEE_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define AT_MVEE_KEY 0x6d766565

/* Each byte of it differs from the same byte of every other variant's. 0 without the monitor. */
static inline uint64_t mvee_key(void) { return getauxval(AT_MVEE_KEY); }

/* A value that is overwritten while it is encrypted decrypts differently in each variant. */
static inline uint64_t mvee_encrypt(uint64_t value) { return value ^ mvee_key(); }
static inline uint64_t mvee_decrypt(uint64_t value) { return value ^ mvee_key(); }

/*
 * As execv(), but under the monitor whose command line is in PINFOLD_MONITOR, if that is set.
 * pinfold runs a program that calls this outside the monitor, and sets the variable for it.
 */
static inline int mvee_exec(char *const *arguments) {
  static const char variable[] __attribute__((section(".mvee_launcher"))) = "PINFOLD_MONITOR";
  const char *monitor = getenv(variable);
  char *line = strdup(monitor ? monitor : ""), **words;
  size_t count = 0;

  while (arguments[count]) count++;
  if (!line || !(words = (char **)calloc(strlen(line) + count + 1, sizeof *words))) return -1;
  char **next = words;

  for (char *word = strtok(line, " "); word; word = strtok(NULL, " ")) *next++ = word;
  memcpy(next, arguments, count * sizeof *words);
  return execv(words[0], words);
}

#endif
