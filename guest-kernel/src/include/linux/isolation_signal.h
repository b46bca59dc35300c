/* SPDX-License-Identifier: GPL-2.0-only */
/* Keeping signal handlers and their frames out of an isolated section. All act on current. */
#ifndef _LINUX_ISOLATION_SIGNAL_H
#define _LINUX_ISOLATION_SIGNAL_H

#include <linux/signal.h>

struct pt_regs;

/* For isolation_ops.signal_pending. Adds what it blocks to @deferred. */
void isolation_defer_signals(sigset_t *deferred);
void __isolation_resume_signals(sigset_t *deferred);
/* For isolation_ops.signal_deliver. Clears every user register, and sets the stack pointer. */
void isolation_scrub(struct pt_regs *regs, unsigned long sp);

/* When the section ends. Empties @deferred. */
static inline void isolation_resume_signals(sigset_t *deferred)
{
	if (unlikely(!sigisemptyset(deferred)))
		__isolation_resume_signals(deferred);
}

#endif /* _LINUX_ISOLATION_SIGNAL_H */
