/* SPDX-License-Identifier: GPL-2.0-only */
/* Closes the ways to a pool's secrets that do not pass through its own mapping. */
#ifndef SHREDS_GUARD_H
#define SHREDS_GUARD_H

void shred_guard_install(void);

/*
 * While anyone holds the guard, no process can load a module or reach physical
 * memory. It must be every process, or a child could do it for its parent.
 */
void shred_guard_hold(void);
void shred_guard_drop(void);

#endif /* SHREDS_GUARD_H */
