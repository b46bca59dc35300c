// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "workload.h"

static _Noreturn void refuse(const char *problem, const char *word,
                             const struct option_row *table) {
  fprintf(stderr, "%s: %s. The options are:\n", word, problem);
  for (; table->name; table++) {
    fprintf(stderr, "  --%-12s %s (%ld to %ld)\n", table->name, table->help, table->min,
            table->max);
  }
  exit(2);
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
    char *rest;
    double value = strtoll(text, &rest, 10);
    if (rest == text) refuse("needs a whole number", word, table);
    if (*rest && strchr("KkMm", *rest)) value *= strchr("Kk", *rest++) ? 1 << 10 : 1 << 20;
    if (*rest) refuse("needs a whole number", word, table);
    if (value < row->min || value > row->max) refuse("out of range", word, table);
    *row->value = value;
  }
#ifdef ONLY_CHECK_OPTIONS
  exit(0);
#endif
}
