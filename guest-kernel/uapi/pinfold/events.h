/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/* What the shred driver, loaded with trace=1, shows to a simulator by PINFOLD_MARK_EVENT. */
#ifndef _UAPI_PINFOLD_EVENTS_H
#define _UAPI_PINFOLD_EVENTS_H

#include <linux/types.h>

enum shreds_event_kind {
	/* A process's first shred, with the number of its domains; and its end. */
	SHREDS_EVENT_START,
	SHREDS_EVENT_END,
	SHREDS_EVENT_ENTER,
	SHREDS_EVENT_EXIT,
	/* A shred loses its core, and gets the same one again, or another. */
	SHREDS_EVENT_SUSPEND,
	SHREDS_EVENT_RESUME,
	SHREDS_EVENT_MIGRATE,
	/* The policy's decisions. A close that locks the pool names it as the victim. */
	SHREDS_EVENT_OPEN,
	SHREDS_EVENT_WAIT,
	SHREDS_EVENT_REFUSE,
	SHREDS_EVENT_CLOSE,
	/* After an open: this pool has moved in too, and nobody has it open. */
	SHREDS_EVENT_AHEAD,
};

#define SHREDS_EVENT_NONE	(-1)

/* A field that does not apply is SHREDS_EVENT_NONE. */
struct shreds_event {
	__s32 kind;
	__s32 process;	/* numbered from 0, by their first shreds */
	__s32 thread;
	__s32 pool;
	__s32 pages;
	__s32 domain;
	__s32 victim;
	__s32 how;	/* at a start an enum pf_open, and with a retag an enum pf_flush */
	/* With a decision, what a policy is told. */
	__u32 hint;
	__u32 now;
};

#endif /* _UAPI_PINFOLD_EVENTS_H */
