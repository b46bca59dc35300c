/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * Shreds that are bound to their call sites: what the S-compiler writes into a
 * program or library, and what its code asks of the driver. Assemblers read this too.
 */
#ifndef _UAPI_PINFOLD_BOUND_H
#define _UAPI_PINFOLD_BOUND_H

/*
 * prctl(SHREDS_PRCTL_BOUND, request, argument). Each request gives ENODEV without
 * a driver. Answers come in a register, where no other thread can change them.
 */
#define SHREDS_PRCTL_BOUND	0x49534f52

/*
 * As SHREDS_CALL for the pool in the argument, and returns the stack's top, which
 * is a multiple of twice its size. EACCES: no note binds the address after the
 * system call to that pool. ENOEXEC: the code in memory is not its file's.
 * EOPNOTSUPP: the policy is "none".
 */
#define SHREDS_BOUND_ENTER	1
/* The same with SHREDS_HINTED. */
#define SHREDS_BOUND_ENTER_HINTED	0x81
/* The rest serve every shred, bound or not. This is SHREDS_ALLOC, and returns the address. */
#define SHREDS_BOUND_ALLOC	2
/* As SHREDS_FREE. */
#define SHREDS_BOUND_FREE	3
/* 1 if the argument is an address in the current pool, and else 0. */
#define SHREDS_BOUND_OWNS	4
/* The answer is the same throughout an aligned slot of this size. */
#define SHREDS_BOUND_SLOT_BYTES	0x200000
/* Returns the arena whose index is the argument, and makes it if need be. See shreds.h. */
#define SHREDS_BOUND_ARENA	5
/* Returns arena 0, and lists it in the directory at the argument, unless that is 0. */
#define SHREDS_BOUND_HEAP	6

/* The section .shred holds ELF notes of this name. Each starts with a 32-bit pool number. */
#define SHREDS_NOTE_NAME	"shred"
/* Then the distance from the next 32 bits to a site that may enter this file's pool. */
#define SHREDS_NOTE_SITE	1
/* Likewise, for the program's pool. */
#define SHREDS_NOTE_BORROWER	2
/* In a program. Then the path of a library that may borrow the pool, and a NUL. */
#define SHREDS_NOTE_LOAN	3
/* As SHREDS_NOTE_SITE, and then how many pools, from that one on, the site may enter. */
#define SHREDS_NOTE_RANGE	4

#endif /* _UAPI_PINFOLD_BOUND_H */
