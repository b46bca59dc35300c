// SPDX-License-Identifier: MIT
#include "channel.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/reboot.h>
#include <sys/uio.h>
#include <termios.h>
#include <unistd.h>

// Until the port is open, errors go to the console.
static int port = STDERR_FILENO;

int open_exclusively(const char *device) {
  const int file = must(open(device, O_WRONLY | O_NOCTTY | O_CLOEXEC), device);

  must(ioctl(file, TIOCEXCL), device);
  return file;
}

void channel_open(const char *device) {
  struct termios settings;

  port = open_exclusively(device);
  must(tcgetattr(port, &settings), "tcgetattr");
  cfmakeraw(&settings);
  must(tcsetattr(port, TCSANOW, &settings), "tcsetattr");
}

void channel_send(enum frame kind, const void *bytes, size_t length) {
  unsigned char header[] = {kind, length & 0xff, length >> 8};
  struct iovec parts[] = {{header, sizeof header}, {(void *)bytes, length}};

  // A terminal blocks until it has taken all, and no signal interrupts init.
  if (writev(port, parts, 2) < 0) channel_power_off();
}

void channel_print(enum frame kind, const char *format, ...) {
  char text[256];
  va_list arguments;

  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  channel_send(kind, text, __builtin_strlen(text));
}

void channel_power_off(void) {
  tcdrain(port);
  // Not every machine can switch itself off, but the simulator ends at a reset.
  for (;;) reboot(RB_AUTOBOOT);
}

int must(int result, const char *what) {
  if (result >= 0) return result;
  channel_print(FRAME_ERROR, "%s: %m", what);
  channel_power_off();
}
