// SPDX-License-Identifier: MIT
// Process 1 of a short boot, which sends the kernel's release and the symbols of its code.
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/utsname.h>

#include "../init/channel.h"

int main(void) {
  struct utsname kernel;
  char line[1024];

  must(mount("dev", "/dev", "devtmpfs", 0, NULL), "mount /dev");
  channel_open(CHANNEL_PORT);
  must(mount("proc", "/proc", "proc", 0, NULL), "mount /proc");
  must(uname(&kernel), "uname");
  channel_print(FRAME_STDERR, "%s", kernel.release);

  FILE *symbols = fopen("/proc/kallsyms", "r");
  must(symbols ? 0 : -1, "/proc/kallsyms");
  // A line is an address, a letter for the kind, and a name. Padding has names too.
  while (fgets(line, sizeof line, symbols)) {
    if (strchr("tTW", strchr(line, ' ')[1]) && !strstr(line, " __pfx_")) {
      channel_send(FRAME_STDOUT, line, strlen(line));
    }
  }
  channel_print(FRAME_ENDED, "0 0");
  channel_power_off();
}
