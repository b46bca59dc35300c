// SPDX-License-Identifier: MIT
// What the kernel can tell of a run, once the program has ended or is deadlocked.
#ifndef INIT_FINDINGS_H
#define INIT_FINDINGS_H

#include <stdbool.h>

// Comes before the program, which may unmount /proc.
void open_findings(void);

// Kills every other process. The kernel checks an address space as it frees it, so this returns
// only when all of theirs are gone.
void end_all_processes(void);

void send_findings(void);

// Covers the complaints that send_findings has no text for.
bool kernel_complained(void);

#endif
