/* SPDX-License-Identifier: MIT */
/*
 * A shred is a stretch of one thread's execution. Only a pool's shreds can reach its memory:
 * any other access raises SIGSEGV, and a system call that is given it fails with EFAULT.
 * A pool is named by a number from 0 up, and exists from its first entry.
 */
#ifndef PINFOLD_SHRED_H
#define PINFOLD_SHRED_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * These return 0 or a negative errno. EBUSY: the thread is in a shred already, tries to exit
 * from within shred_call(), or has a memory view. EPERM: it is in none. EINVAL: the number is
 * negative. ENOSPC: the policy has no domain for another pool, or the program has left the driver
 * no protection keys. ENODEV: there is no driver.
 */
int shred_enter(int pool);
int shred_exit(void);

/*
 * Run fn(arg) as a shred, on a 256 KiB stack in the pool, and then scrub the registers. The guard
 * below it catches an overflow by any frame of less than 64 KiB.
 */
int shred_call(int pool, void (*fn)(void *), void *arg);

/* Zeroed memory in the current shred's pool; or NULL, with errno EPERM or ENOMEM. */
void *spool_alloc(size_t size);
/* Wipe and free. Anything but NULL or a block of the current pool only sets errno. */
void spool_free(void *ptr);

#ifdef __cplusplus
}
#endif

#endif
