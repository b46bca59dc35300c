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
 * no protection keys. ENODEV: there is no driver. In a program from the S-compiler, EACCES: this
 * place is not bound to the pool. ENOEXEC: the code in memory is not its file's.
 */
int shred_enter(int pool);
int shred_exit(void);

/*
 * Run fn(arg) as a shred, on a 256 KiB stack in the pool, and then scrub the registers. The guard
 * below it catches an overflow by any frame of less than 64 KiB.
 */
int shred_call(int pool, void (*fn)(void *), void *arg);

/*
 * Give the policy a number from 0 to INT_MAX with this thread's next entry, and with no later one.
 * Its meaning is the policy's to define. It can change what a program costs, and nothing else.
 */
void shred_hint(int hint);

/* Zeroed memory in the current shred's pool; or NULL, with errno EPERM or ENOMEM. */
void *spool_alloc(size_t size);
/* Wipe and free. Anything but NULL or a block of the current pool only sets errno. */
void spool_free(void *ptr);

/* An index that does not fit an int must not wrap around into the range. */
static __inline__ int shred_index_(unsigned long long index) {
  return index > __INT_MAX__ ? -1 : (int)index;
}

/* The rest speaks to the S-compiler, `pinfold cc`. With another compiler it protects nothing. */
#ifdef __SHRED_CC__

/* Before a local or static variable: it lives in the pool, and code that uses it is a shred. */
#define SHRED_SENSITIVE(pool) __attribute__((annotate("shred.sensitive", (int)(pool))))
/* Before a function that a shred calls through a pointer which the compiler cannot follow. */
#define SHRED_CALLABLE __attribute__((annotate("shred.callable")))

/*
 * A pool's number that is chosen as the program runs: first + index. `first` and `count` are
 * constants, and the entry is bound to those pools. With an index outside them it gives EINVAL.
 */
#define SHRED_ONE_OF(first, count, index) shred_one_of(first, count, shred_index_(index))
int shred_one_of(int first, int count, int index);

/* At file scope in a program: the plug-in at this absolute path may borrow the pool. */
#define SHRED_LEND(pool, path) SHRED_DECLARE_(__COUNTER__, "shred.lend", (int)(pool), path)
/* At file scope in that plug-in: this number means the program's pool, and not one of its own. */
#define SHRED_BORROW(pool) SHRED_DECLARE_(__COUNTER__, "shred.borrow", (int)(pool))
#define SHRED_DECLARE_(count, ...) SHRED_DECLARE_AS_(count, __VA_ARGS__)
#define SHRED_DECLARE_AS_(count, ...) \
  static const char shred_declaration_##count __attribute__((used, annotate(__VA_ARGS__))) = 0

/* A constant: 1 in the copy of a function that shreds call, and 0 in the ordinary one. */
int shred_inside(void);
/* As memcpy(), for pool data that may be seen: a digest, a signature or a length. */
void *shred_export(void *to, const void *from, size_t size);
/* Returns ptr. What is copied to a pool through it raises no warning: the program wipes it. */
void *shred_wiped(const void *ptr);

#else

#define SHRED_SENSITIVE(pool) _Pragma("GCC error \"SHRED_SENSITIVE needs pinfold cc\"")
#define SHRED_CALLABLE
#define SHRED_ONE_OF(first, count, index) shred_one_of(first, count, shred_index_(index))
static __inline__ int shred_one_of(int first, int count, int index) {
  return index >= 0 && index < count ? first + index : -1;
}
#define SHRED_LEND(pool, path) struct shred_declaration_
#define SHRED_BORROW(pool) struct shred_declaration_
#define shred_export __builtin_memcpy
#define shred_wiped(ptr) ((void *)(ptr))

#endif

#ifdef __cplusplus
}
#endif

#endif
