// SPDX-License-Identifier: MIT
// A view's home is the domains of its threads' stacks and heap: one, unless only one of the two is
// shared. All of this needs the lock in thread.c, and most of it the master.
#ifndef LIBSMV_HOME_H
#define LIBSMV_HOME_H

#include <stdbool.h>

struct home {
  int view;  // -1 once it is killed
  int stacks, heap;
  int threads;
  bool ends_with_threads;
};

// Makes it if the view has none. NULL, with errno, if that fails.
struct home *home_for(int view);
// Returns SHARE_HEAPS and SHARE_STACKS for what the domain holds of a view other than this one.
unsigned home_parts_of_others(int domain, int view);
// A thread is gone.
void home_leave(struct home *home);
void home_view_killed(int view);

// Returns 0 or -1. EBUSY: threads live there.
int home_kill_domain(int domain);

#endif
