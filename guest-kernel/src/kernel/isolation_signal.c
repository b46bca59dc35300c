// SPDX-License-Identifier: GPL-2.0-only

#include <linux/export.h>
#include <linux/isolation_signal.h>
#include <linux/ptrace.h>
#include <linux/sched/signal.h>
#include <asm/isolation_scrub.h>

/* Raised by an instruction, which cannot be run again later. */
#define SYNCHRONOUS_SIGNALS	(sigmask(SIGSEGV) | sigmask(SIGBUS) | sigmask(SIGILL) | \
				 sigmask(SIGTRAP) | sigmask(SIGFPE) | sigmask(SIGSYS))

/*
 * Blocks every signal that has a handler. Doing it when one is pending keeps the
 * cost off sections that get no signal.
 */
void isolation_defer_signals(sigset_t *deferred)
{
	sigset_t handled;

	/* With a temporary mask, as in sigsuspend(), the section has asked for a signal. */
	if (test_restore_sigmask())
		return;

	sigemptyset(&handled);
	scoped_guard(spinlock_irq, &current->sighand->siglock) {
		for (int sig = 1; sig <= _NSIG; sig++) {
			__sighandler_t handler = current->sighand->action[sig - 1].sa.sa_handler;

			if (handler != SIG_DFL && handler != SIG_IGN)
				sigaddset(&handled, sig);
		}
	}
	sigdelsetmask(&handled, SYNCHRONOUS_SIGNALS);
	sigandnsets(&handled, &handled, &current->blocked);
	sigorsets(deferred, deferred, &handled);
	sigprocmask(SIG_BLOCK, &handled, NULL);
}
EXPORT_SYMBOL_GPL(isolation_defer_signals);

void __isolation_resume_signals(sigset_t *deferred)
{
	sigprocmask(SIG_UNBLOCK, deferred, NULL);
	if (test_restore_sigmask())
		sigandnsets(&current->saved_sigmask, &current->saved_sigmask, deferred);
	sigemptyset(deferred);
}
EXPORT_SYMBOL_GPL(__isolation_resume_signals);

void isolation_scrub(struct pt_regs *regs, unsigned long sp)
{
	arch_isolation_scrub(regs, sp);
}
EXPORT_SYMBOL_GPL(isolation_scrub);
