/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * Salus compartments: prctl(PR_SALUS, request, a, b, c, d).
 *
 * A compartment's memory, from its start:
 *
 *	public section, padding to a slot | private data, padding, guard, stack, guard, stack ...
 *
 * An entry point runs on a stack that no other call is using, with the call's
 * argument and the address to return to as its two arguments. All other integer
 * registers are zero. The caller gets its own back, and the result. The kernel
 * leaves floating-point and vector registers alone.
 */
#ifndef _UAPI_PINFOLD_SALUS_H
#define _UAPI_PINFOLD_SALUS_H

#include <linux/types.h>
#include <pinfold/smv.h>

#define PR_SALUS		0x53414c55

#define SALUS_MAX_ENTRIES	16
#define SALUS_MAX_STACKS	32
/* Calls that one thread has under way. */
#define SALUS_MAX_DEPTH		16
#define SALUS_MAX_PUBLIC_BYTES	0x1000000
/* Of the data, and of the stacks together. */
#define SALUS_MAX_PRIVATE_BYTES	0x10000000
#define SALUS_PAGE_BYTES	0x1000
#define SALUS_GUARD_BYTES	SMV_GUARD_BYTES

/* While a thread is inside, no code runs but the compartment's own. */
#define SALUS_STRICT		0x1

/**
 * struct salus_shape - all of a compartment's layout that does not depend on its place
 * @public_bytes: Code and constants.
 * @private_bytes: Data, which starts as zeros. In whole pages, as is @stack_bytes.
 * @stack_bytes: Of each stack.
 * @stack_count: A call that finds them all in use waits.
 * @flags: SALUS_STRICT or 0.
 * @return_entry: Where it resumes after a call of its own. No call can enter there.
 * @entry_count: The rest of @entries is 0.
 * @entries: Offsets in the public section. On ARM, bit 0 stands for Thumb.
 */
struct salus_shape {
	__u32 public_bytes;
	__u32 private_bytes;
	__u32 stack_bytes;
	__u32 stack_count;
	__u32 flags;
	__u32 return_entry;
	__u32 entry_count;
	__u32 entries[SALUS_MAX_ENTRIES];
};

/**
 * struct salus_layout - one compartment
 * @id: Positive, and not given again in any process until the machine restarts.
 * @start: A multiple of SMV_SLOT_BYTES, inside the arena of <pinfold/smv.h>.
 * @shape: As it was created.
 */
struct salus_layout {
	long id;
	unsigned long start;
	struct salus_shape shape;
};

/* What a caller hands over without putting it in unprotected memory. A SHA-256 digest fits. */
struct salus_note {
	__u8 bytes[32];
};

/* A set of system calls. ARM's private ones, from 0xf0000, have the last 16 bits. */
#define SALUS_SYSCALL_BITS	512
struct salus_syscalls {
	__u32 words[SALUS_SYSCALL_BITS / 32];
};

enum salus_request {
	/* These two are a prctl() like any other, which a mask or a filter can refuse. */
	SALUS_INIT,	/* (): needs a process of one thread. The next two imply it. */
	SALUS_CREATE,	/* (layout, contents): fills in its id, and its start if that is 0 */

	/* Once the process is initialised, nothing can refuse or fake the rest. */
	SALUS_DISABLE,	/* (syscalls): for the compartment, or for all unprotected code */
	SALUS_LAYOUT,	/* (address, layout or NULL): returns the id */
	SALUS_CALLER,	/* (layout or NULL): returns the id */
	SALUS_NOTE,	/* (note): the caller's, or ENOENT */
	SALUS_CALL,	/* (entry point, argument, id, note or NULL): a jump, without its fault */
	SALUS_RETURN,	/* (address, result) */
	SALUS_DESTROY,	/* (result): frees its private section, and returns to its caller */
};

static inline unsigned long salus_whole_slots(unsigned long bytes)
{
	return (bytes + SMV_SLOT_BYTES - 1) & -SMV_SLOT_BYTES;
}

static inline unsigned long salus_private_offset(const struct salus_shape *shape)
{
	return salus_whole_slots(shape->public_bytes);
}

/* The address space that a compartment takes. */
static inline unsigned long salus_span(const struct salus_shape *shape)
{
	unsigned long stacks = shape->stack_count * (SALUS_GUARD_BYTES + shape->stack_bytes);

	return salus_private_offset(shape) + salus_whole_slots(shape->private_bytes + stacks);
}

/* A system call's place in struct salus_syscalls, or -1. */
static inline int salus_syscall_bit(unsigned int number)
{
#ifdef __arm__
	if (number - 0xf0000 < 16)
		return SALUS_SYSCALL_BITS - 16 + (number - 0xf0000);
#endif
	return number < SALUS_SYSCALL_BITS - 16 ? (int)number : -1;
}

#endif /* _UAPI_PINFOLD_SALUS_H */
