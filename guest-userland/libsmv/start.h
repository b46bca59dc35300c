// SPDX-License-Identifier: MIT
// How a process gets its views.
#ifndef LIBSMV_START_H
#define LIBSMV_START_H

#include "settings.h"

// Makes the calling thread the master. Returns 0 or -1.
int start_views(struct settings wanted);

// Whether any call of <smv_lib.h> or <memdom_lib.h> is linked in. False in the preloaded library.
bool program_calls_library(void);

#endif
