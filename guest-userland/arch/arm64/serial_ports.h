// SPDX-License-Identifier: MIT
// The serial ports of the kernel's log, and of init's line to the host.
#ifndef ARCH_SERIAL_PORTS_H
#define ARCH_SERIAL_PORTS_H

#define CONSOLE_PORT "/dev/ttyAMA0"
#define CHANNEL_PORT "/dev/ttyAMA1"

#endif
