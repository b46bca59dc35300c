// SPDX-License-Identifier: MIT
// Init's line to the host: a serial port that neither the kernel's log nor the program uses.
// A frame is a kind byte, a 16-bit little-endian length and that many bytes, so whatever the
// program prints is only ever the contents of a frame.
#ifndef INIT_CHANNEL_H
#define INIT_CHANNEL_H

#include <stddef.h>

#include "serial_ports.h"

enum frame {
  FRAME_STARTED = 's',  // the number of cores that are online
  FRAME_STDOUT = 'o',
  FRAME_STDERR = 'e',
  FRAME_TRUNCATED = 't',      // the program printed more than is sent
  FRAME_ENDED = 'x',          // the wait status, or -1 for a deadlock; then 1 for a complaint
  FRAME_SECTION = 'a',        // a line with a module's file, a section of its code, and its address
  FRAME_BAD_MODULE = 'm',     // the module that the kernel refused, and why
  FRAME_PRIVATE = 'p',        // a line from each process with views: what it kept private
  FRAME_MONITOR = 'v',        // the log of the multi-variant monitor
  FRAME_PROGRAM = 'n',        // the program's process id
  FRAME_INCIDENTS = 'i',      // the kernel's /proc/incidents
  FRAME_OUT_OF_MEMORY = 'k',  // how many processes the kernel killed for want of memory
  FRAME_FEWEST_DOMAINS = 'd',  // the fewest domains that a process got, or 0 if none fell short
  FRAME_WAITER = 'w',          // a line with a deadlocked thread's id, kernel function and name
  FRAME_KEPT_BYTES = 'b',      // the contents of the kept files, one after the other
  FRAME_KEPT_FILE = 'f',  // after each one's contents: their length, a space, its path and a NUL
  FRAME_NOT_KEPT = 'u',   // a path, a NUL, the reason, and a NUL
  FRAME_CULPRIT = 'c',    // in a run with a client, what ended it, in a word
  FRAME_ERROR = '!',      // what init could not do
};

// Opens a serial port so that nobody else can, not even root through a new device node.
int open_exclusively(const char *device);

void channel_open(const char *device);
void channel_send(enum frame kind, const void *bytes, size_t length);
__attribute__((format(printf, 2, 3))) void channel_print(enum frame kind, const char *format, ...);
_Noreturn void channel_power_off(void);

// Returns `result`, unless it is negative. Then it reports `what` with errno, and powers off.
int must(int result, const char *what);

#endif
