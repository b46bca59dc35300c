// SPDX-License-Identifier: MIT
#include "settings.h"

#include <pinfold/baseline.h>
#include <stdlib.h>
#include <string.h>

#include "request.h"

#define SEPARATORS ",+ "

struct settings settings;

static const struct {
  const char *name;
  unsigned flag;
} words[] = {{"main", SHARE_MAIN},
             {"heaps", SHARE_HEAPS},
             {"stacks", SHARE_STACKS},
             {"malloc", SHARE_MALLOC},
             {"none", 0},
             {NULL, 0}};

int settings_read(struct settings *into) {
  const char *text = getenv("SMV_SHARE") ?: "main";

  *into = (struct settings){.masters = atoi(getenv("SMV_MASTERS") ?: "0"),
                            .debug = atoi(secure_getenv("SMV_DEBUG") ?: "0"),
                            .unprotected = pinfold_isolation_is_off()};
  while (*(text += strspn(text, SEPARATORS))) {
    const size_t length = strcspn(text, SEPARATORS);
    __auto_type word = words;

    while (word->name && (strncasecmp(word->name, text, length) || word->name[length])) word++;
    if (!word->name) return smv_fail(EINVAL);
    into->share |= word->flag;
    text += length;
  }
  return 0;
}
