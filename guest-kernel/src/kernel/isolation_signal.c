// SPDX-License-Identifier: GPL-2.0-only

#include <linux/export.h>
#include <linux/isolation_signal.h>
#include <linux/ptrace.h>
#include <linux/sched/signal.h>

#ifdef CONFIG_X86
#include <asm/fpu/signal.h>
#endif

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
#ifdef CONFIG_ARM
	struct thread_info *info = current_thread_info();
	struct vfp_hard_struct *vfp = &info->vfpstate.hard;

	memset(regs->uregs, 0, offsetof(struct pt_regs, ARM_cpsr));
	regs->ARM_ORIG_r0 = -1;
	regs->ARM_sp = sp;
	regs->ARM_cpsr &= ~(APSR_MASK | PSR_IT_MASK);

	vfp_sync_hwstate(info);
	vfp_flush_hwstate(info);
	memset(vfp->fpregs, 0, sizeof(vfp->fpregs));
	vfp->fpscr = 0;
#else
	*regs = (struct pt_regs){
		.orig_ax = -1,
		.cs = regs->cs,
		.flags = X86_EFLAGS_FIXED | X86_EFLAGS_IF,
		.sp = sp,
		.ss = regs->ss,
	};
	fpu__clear_user_states(&current->thread.fpu);
#endif
}
EXPORT_SYMBOL_GPL(isolation_scrub);
