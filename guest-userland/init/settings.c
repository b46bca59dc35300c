// SPDX-License-Identifier: MIT
// The file is a run of strings that end in NUL, in which each list begins with its length.
// harness/pinfold/boot/initramfs.py writes it.
#include "settings.h"

#include <fcntl.h>
#include <pinfold/marker.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "channel.h"

#define FILE_NAME "/pinfold/settings"

static char *take_string(char **next) {
  char *string = *next;

  *next += strlen(string) + 1;
  return string;
}

static char **take_list(char **next) {
  const long count = atol(take_string(next));
  char **list = calloc(count + 1, sizeof *list);

  for (long i = 0; i < count; i++) list[i] = take_string(next);
  return list;
}

struct settings read_settings(void) {
  const int file = must(open(FILE_NAME, O_RDONLY), FILE_NAME);
  struct settings settings;
  struct stat state;

  must(fstat(file, &state), FILE_NAME);
  char *next = malloc(state.st_size);
  must(read(file, next, state.st_size), FILE_NAME);
  close(file);
  pinfold_mark_early(PINFOLD_MARK_SETTINGS, next, state.st_size);

  settings.seed = take_string(&next);
  settings.phase_ns = atol(take_string(&next));
  settings.modules = take_list(&next);
  settings.arguments = take_list(&next);
  settings.environment = take_list(&next);
  settings.input = take_string(&next);
  settings.large_files = take_list(&next);
  settings.kept = take_list(&next);
  settings.client_arguments = take_list(&next);
  settings.client_environment = take_list(&next);
  settings.client_file = take_string(&next);
  settings.client_cores = atoi(take_string(&next));
  settings.port = atoi(take_string(&next));
  return settings;
}
