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
	__u32 protects;	/* 0 under the policy "none", which refuses all other requests */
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

/* EPERM: the thread is in no shred. EBUSY: it is still on the secure stack. */
#define SHREDS_EXIT	_IO(SHREDS_IOC, 3)
/* The same as a prctl() option, which needs no descriptor and passes any seccomp filter. */
#define SHREDS_PRCTL_EXIT	0x49534f4c

/* Zeroed memory in the current shred's pool. EPERM, ENOMEM. */
#define SHREDS_ALLOC	_IOWR(SHREDS_IOC, 4, struct shreds_alloc)

/* The argument is the address. EPERM. EINVAL: it is no block of this pool. */
#define SHREDS_FREE	_IO(SHREDS_IOC, 5)

#endif /* _UAPI_PINFOLD_SHREDS_H */
