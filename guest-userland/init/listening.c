// SPDX-License-Identifier: MIT
#include "listening.h"

#include <netinet/tcp.h>
#include <stdio.h>

// In the flags of /proc/net/unix.
#define ACCEPTS_CONNECTIONS 0x10000

// `format` reads a row's two numbers. With `port` 0, the first may be any.
static bool has_row(const char *table, const char *format, unsigned port, unsigned state) {
  FILE *file = fopen(table, "r");
  bool found = false;
  char line[512];

  if (!file) return false;
  for (unsigned first, second; !found && fgets(line, sizeof line, file);) {
    found =
        sscanf(line, format, &first, &second) == 2 && (!port || first == port) && second == state;
  }
  fclose(file);
  return found;
}

bool is_listening(int port) {
  const char *const internet = "%*d: %*[^:]:%x %*s %x";

  if (has_row("/proc/net/tcp", internet, port, TCP_LISTEN)) return true;
  if (has_row("/proc/net/tcp6", internet, port, TCP_LISTEN)) return true;
  if (!port) return has_row("/proc/net/unix", "%*s %*x %x %x", 0, ACCEPTS_CONNECTIONS);
  return has_row("/proc/net/udp", internet, port, TCP_CLOSE) ||
         has_row("/proc/net/udp6", internet, port, TCP_CLOSE);
}
