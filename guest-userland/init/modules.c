// SPDX-License-Identifier: MIT
#include "modules.h"

#include <dirent.h>
#include <fcntl.h>
#include <pinfold/marker.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "channel.h"

// The host needs these to name a function of the module in a report.
static void send_sections(const char *file) {
  char path[256];

  snprintf(path, sizeof path, "/sys/module/%.*s/sections", (int)(strlen(file) - strlen(".ko")),
           file);
  for (char *dash; (dash = strchr(path, '-'));) *dash = '_';
  DIR *sections = opendir(path);

  for (struct dirent *each; sections && (each = readdir(sections));) {
    char address[32] = "", line[PINFOLD_NAME_MAX];

    if (strncmp(each->d_name, ".text", 5) && strcmp(each->d_name, ".init.text")) continue;
    int section = must(openat(dirfd(sections), each->d_name, O_RDONLY), each->d_name);
    must(read(section, address, sizeof address - 1), each->d_name);
    channel_print(FRAME_SECTION, "%s %s %s", file, each->d_name, address);
    if (snprintf(line, sizeof line, "%s %s %s", file, each->d_name, address) < (int)sizeof line) {
      pinfold_mark_early(PINFOLD_MARK_SECTION, line, strlen(line));
    }
    close(section);
  }
  if (sections) closedir(sections);
}

void load_module(const char *file, const char *parameters) {
  int module = must(open(file, O_RDONLY), file);

  if (syscall(SYS_finit_module, module, parameters, 0)) {
    channel_print(FRAME_BAD_MODULE, "%s: %m", file);
    channel_power_off();
  }
  close(module);
  send_sections(file);
}
