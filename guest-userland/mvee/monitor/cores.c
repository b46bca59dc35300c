// SPDX-License-Identifier: MIT
// Left to itself, the scheduler puts tasks that wake each other on one core. Two agents there take
// turns through the monitor. And a variant that is preempted as it stops makes ptrace sleep for a
// whole tick, in wait_task_inactive(): in lockstep, the other's stop wakes the monitor just then.
#include <sched.h>

#include "monitor.h"

static int core_count;

bool variants_have_own_cores(void) { return core_count >= options.variants; }

// Children inherit their shares. The last is the monitors', if there is one to spare.
void deal_out_cores(void) {
  cpu_set_t cores, shares[MAX_VARIANTS + 1] = {0};

  core_count = sched_getaffinity(0, sizeof cores, &cores) ? 0 : CPU_COUNT(&cores);
  if (!variants_have_own_cores()) return;
  const int share_count = options.variants + (core_count > options.variants);

  for (int core = 0, dealt = 0; core < CPU_SETSIZE; core++) {
    if (CPU_ISSET(core, &cores)) CPU_SET(core, &shares[dealt++ % share_count]);
  }
  FOR_VARIANTS(v) sched_setaffinity(v->pid, sizeof cores, &shares[v->index]);
  if (core_count > options.variants) sched_setaffinity(0, sizeof cores, &shares[options.variants]);
}
