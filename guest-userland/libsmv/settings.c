// SPDX-License-Identifier: MIT
#include "settings.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "request.h"

#define SEPARATORS ",+ "
// Init passes it on.
#define REPORT "/pinfold/private"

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

  *into = (struct settings){.masters = atoi(getenv("SMV_MASTERS") ?: "0")};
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

void settings_report(void) {
  // What libc's malloc() returns is in the main thread's domain.
  const unsigned shared = settings.share | (settings.share & SHARE_MALLOC ? SHARE_HEAPS : 0);
  const int saved = errno, file = open(REPORT, O_WRONLY | O_APPEND | O_CLOEXEC);
  char line[32] = "";

  if (file >= 0) {
    for (__auto_type word = words; word->flag != SHARE_MALLOC; word++) {
      if (!(shared & word->flag)) strcat(strcat(line, word->name), " ");
    }
    (void)!write(file, line, strlen(strcat(line, "\n")));
    close(file);
  }
  errno = saved;
}
