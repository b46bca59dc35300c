// SPDX-License-Identifier: GPL-2.0-only
/* XRSTOR on a program's behalf. See <asm/inspection.h>. */

#include <linux/pagemap.h>
#include <linux/uaccess.h>

#include <asm/fpu/api.h>
#include <asm/fpu/signal.h>
#include <asm/inspection.h>
#include <asm/trapnr.h>

#include "context.h"
#include "internal.h"
#include "xstate.h"

/* Components outside @mask keep their values, so those must be in the registers first. */
static int try_restore(void __user *area, u64 mask)
{
	int trap;

	fpregs_lock();
	if (test_thread_flag(TIF_NEED_FPU_LOAD))
		fpregs_restore_userregs();
	pagefault_disable();
	trap = xrstor_from_user_sigframe(area, mask);
	pagefault_enable();
	fpregs_unlock();
	return trap;
}

bool fpu__restore_for_user(void __user *area, u64 mask)
{
	struct fpstate *state = current->thread.fpu.fpstate;
	size_t missing, before = SIZE_MAX;

	if (!access_ok(area, state->user_size))
		return false;
	mask &= state->user_xfeatures & ~XFEATURE_MASK_PKRU;

	for (;;) {
		int trap = try_restore(area, mask);

		if (trap != X86_TRAP_PF)
			return !trap;
		/* An area for a few components may end before the largest would. */
		missing = fault_in_readable(area, state->user_size);
		if (missing && missing == before)
			return false;
		before = missing;
	}
}
