// SPDX-License-Identifier: MIT
#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "channel.h"

char *read_text(const char *path, char *text, size_t room) {
  const int file = open(path, O_RDONLY);
  const ssize_t length = read(file, text, room - 1);

  text[length > 0 ? length : 0] = '\0';
  close(file);
  return text;
}

long read_number(const char *path, const char *label, long absent) {
  FILE *file = fopen(path, "r");
  long number = absent;
  char line[256];

  if (!file) return absent;
  while (fgets(line, sizeof line, file)) {
    if (!strncmp(line, label, strlen(label))) number = atol(line + strlen(label));
  }
  fclose(file);
  return number;
}

void write_setting(const char *path, const char *value) {
  const int file = open(path, O_WRONLY);

  if (file < 0 && errno == ENOENT) return;
  must(write(must(file, path), value, strlen(value)), path);
  close(file);
}
