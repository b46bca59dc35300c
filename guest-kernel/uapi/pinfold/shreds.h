/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/* The requests of /dev/shreds. Each acts on the calling thread and its process. */
#ifndef _UAPI_PINFOLD_SHREDS_H
#define _UAPI_PINFOLD_SHREDS_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define SHREDS_DEVICE		"/dev/shreds"
#define SHREDS_ALIGN		16
#define SHREDS_STACK_BYTES	(256 * 1024)
#define SHREDS_GUARD_BYTES	(64 * 1024)

struct shreds_info {
	__u32 protects;	/* 0 under the policy "none", which refuses entries and exits */
	__u32 domains;	/* how many pools can be open at once */
	__u64 retags;	/* since boot, in all processes */
};

struct shreds_call {
	__u64 pool;		/* in */
	__u64 stack_top;	/* out */
};

struct shreds_alloc {
	__u64 bytes;	/* in */
	__u64 address;	/* out */
};

#define SHREDS_IOC	0xb9

#define SHREDS_INFO	_IOR(SHREDS_IOC, 0, struct shreds_info)

/*
 * The argument is the pool's number. EINVAL: it is negative. EBUSY: the thread is
 * in a shred. ENOSPC: the policy has no domain for one more pool, or the process
 * has fewer than two protection keys left. EIO: the policy gave a wrong answer.
 * EACCES: the program binds its sites (see bound.h), or the number is a library's.
 */
#define SHREDS_ENTER	_IO(SHREDS_IOC, 1)

/* As SHREDS_ENTER, and lends the thread one of the pool's stacks until it exits. */
#define SHREDS_CALL	_IOWR(SHREDS_IOC, 2, struct shreds_call)

/*
 * Added to either of those, or to SHREDS_BOUND_ENTER, this says that the system call's
 * fourth argument is a hint for the policy. Its lowest 31 bits count.
 */
#define SHREDS_HINTED	0x80

/* EPERM: the thread is in no shred. EBUSY: it is still on the secure stack. */
#define SHREDS_EXIT	_IO(SHREDS_IOC, 3)
/* The same as a prctl() option, which needs no descriptor and passes any seccomp filter. */
#define SHREDS_PRCTL_EXIT	0x49534f4c

/*
 * The argument is the address of a 32-bit word in which the thread keeps the key
 * of its shred's pool. The driver clears it if a signal or a fault ends the shred.
 * EPERM: the thread is in no shred.
 */
#define SHREDS_WATCH	_IO(SHREDS_IOC, 6)

/* A pool's key is never 0. */
#define SHREDS_KEY(pool)	((__u32)(pool) + 1)

/*
 * The requests for memory, here and in bound.h, act on the pool of the thread's
 * shred, and give EPERM outside one. Under "none" the driver is not told of shreds,
 * and takes the pool's number from the system call's fourth argument.
 */

/* A zeroed block. ENOMEM. */
#define SHREDS_ALLOC	_IOWR(SHREDS_IOC, 4, struct shreds_alloc)

/* The argument is the address. EINVAL: SHREDS_ALLOC did not give it to this pool. */
#define SHREDS_FREE	_IO(SHREDS_IOC, 5)

/*
 * The library carves small blocks out of a pool's arenas, which double in size up to
 * 64 MiB and are never freed. The first one is the heap: it starts with the records.
 */
#define SHREDS_ARENAS		40
#define SHREDS_ARENA_BYTES(index)	(16384U << ((index) < 12 ? (index) : 12))

/*
 * A directory tells the library where each pool's heap is, with no system call and
 * from memory that the program cannot write. To get one, map the device shared and
 * read-only, at this offset and with this size. A child of fork() finds it empty.
 */
#define SHREDS_DIRECTORY_OFFSET	0x10000
#define SHREDS_DIRECTORY_BYTES	(0x10400 * sizeof(struct shreds_listing))
/* A pool is listed in the first free one of a few entries, which start at this index. */
#define SHREDS_DIRECTORY_INDEX(key)	((__u16)((key) ^ (key) >> 16))
#define SHREDS_DIRECTORY_PROBES		16

/* Both are 0 in a free entry, and never change once they are set. */
struct shreds_listing {
	__kernel_ulong_t key;
	__kernel_ulong_t heap;
};

#endif /* _UAPI_PINFOLD_SHREDS_H */
