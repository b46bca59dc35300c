// SPDX-License-Identifier: MIT
#ifndef INIT_SERVER_H
#define INIT_SERVER_H

#include <sys/types.h>

#include "settings.h"

// Runs the program as a server, and its client in the region "load". Returns as supervise() does.
int serve(const struct settings *settings, int cores, pid_t *ended);

#endif
