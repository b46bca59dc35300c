// SPDX-License-Identifier: MIT
// What has become of the traced threads. The monitor collects every report, since a process ends
// only once its tracer has heard of each thread's end, and keeps it until that thread is asked
// about.
#ifndef MVEE_WAITING_H
#define MVEE_WAITING_H

#include "monitor.h"

// Waits for one more report, or for a tick.
void collect_report(void);
void collect_reports_so_far(void);

// Each gives a wait status. The first leaves it there, and returns NULL if there is none.
const int *look_at_report(pid_t thread);
int await_report(struct variant *v);

// Until all of a process that has been killed is gone.
void await_end(pid_t process);
// All but those about the current thread.
void forget_other_reports(void);

#endif
