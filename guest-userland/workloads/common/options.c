// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "workload.h"

static _Noreturn void refuse(const char *problem, const char *word,
                             const struct option_row *table) {
  fprintf(stderr, "%s: %s. The options are:\n", word, problem);
  for (; table->name; table++) {
    fprintf(stderr, "  --%-12s %s (", table->name, table->help);
    if (!table->names) fprintf(stderr, "%ld to %ld", table->min, table->max);
    for (int i = 0; table->names && table->names[i]; i++) {
      fprintf(stderr, "%s%s", i ? ", " : "", table->names[i]);
    }
    fputs(")\n", stderr);
  }
  exit(2);
}

// These two set the row's value, or return what is wrong with the text.
static const char *read_name(const struct option_row *row, const char *text) {
  for (long i = 0; row->names[i]; i++) {
    if (strcasecmp(text, row->names[i])) continue;
    *row->value = i;
    return NULL;
  }
  return "no such choice";
}

static const char *read_number(const struct option_row *row, const char *text) {
  char *rest;
  double value = strtoll(text, &rest, 10);

  if (rest == text) return "needs a whole number";
  if (*rest && strchr("KkMm", *rest)) value *= strchr("Kk", *rest++) ? 1 << 10 : 1 << 20;
  if (*rest) return "needs a whole number";
  if (value < row->min || value > row->max) return "out of range";
  *row->value = value;
  return NULL;
}

void parse_options(char **argv, const struct option_row *table) {
  while (*++argv) {
    const char *word = *argv;
    const struct option_row *row = table;
    size_t length = strcspn(word, "=");

    while (row->name && (strncmp(word, "--", 2) || length != 2 + strlen(row->name) ||
                         strncmp(word + 2, row->name, length - 2))) {
      row++;
    }
    if (!row->name) refuse("no such option", word, table);

    const char *text = word[length] ? word + length + 1 : *++argv;
    if (!text) refuse("needs a value", word, table);
    const char *problem = row->names ? read_name(row, text) : read_number(row, text);
    if (problem) refuse(problem, word, table);
  }
#ifdef ONLY_CHECK_OPTIONS
  exit(0);
#endif
}
