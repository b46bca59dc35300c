// SPDX-License-Identifier: MIT
#ifndef INIT_LISTENING_H
#define INIT_LISTENING_H

#include <stdbool.h>

// Whether a TCP socket listens on the port, or a UDP one is bound to it. With 0, whether any TCP or
// Unix socket listens.
bool is_listening(int port);

#endif
