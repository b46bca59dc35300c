// SPDX-License-Identifier: MIT
// With SMV_DEBUG=1, a thread that is refused an access says so, and prints its stack.
#ifndef LIBSMV_REFUSALS_H
#define LIBSMV_REFUSALS_H

// For the process, once it has views. A handler that the program has for SIGSEGV is left alone.
void refusals_watch(void);
// For each new thread, which may have been started with all signals blocked.
void refusals_watch_thread(void);

#endif
