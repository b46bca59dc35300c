// SPDX-License-Identifier: GPL-2.0-only
/* Every system call of a process with compartments: the requests, and the masks. */

#include <linux/nospec.h>
#include <linux/personality.h>

#include <asm/syscall.h>

#include "registers.h"
#include "salus.h"

static_assert(NR_syscalls <= SALUS_SYSCALL_BITS - 16);

static long disable(const struct salus_syscalls __user *request)
{
	struct salus_syscalls more, *disabled = &salus_here()->disabled;

	if (copy_from_user(&more, request, sizeof(more)))
		return -EFAULT;

	guard(mutex)(&current->mm->smv->lock);
	for (int i = 0; i < ARRAY_SIZE(more.words); i++)
		WRITE_ONCE(disabled->words[i], disabled->words[i] | more.words[i]);
	return 0;
}

static long describe(const struct salus_layout *layout, struct salus_layout __user *to)
{
	return to && copy_to_user(to, layout, sizeof(*layout)) ? -EFAULT : layout->id;
}

static noinline long layout_at(unsigned long addr, struct salus_layout __user *to)
{
	struct salus_layout layout;

	scoped_guard(rcu) {
		struct salus_compartment *found = salus_at(addr);

		if (!found)
			return -ENOENT;
		memcpy(&layout, &found->layout, sizeof(layout));
	}
	return describe(&layout, to);
}

/* The requests that return to the code that made them. */
static noinline long answer(unsigned long request, unsigned long a, unsigned long b)
{
	const struct salus_note *note = salus_callers_note();
	struct salus_compartment *caller = salus_caller();

	switch (request) {
	case SALUS_DISABLE:
		return disable((void __user *)a);
	case SALUS_LAYOUT:
		return layout_at(a, (void __user *)b);
	case SALUS_CALLER:
		return caller ? describe(&caller->layout, (void __user *)a) : -ENOENT;
	case SALUS_NOTE:
		if (!note)
			return -ENOENT;
		return copy_to_user((void __user *)a, note, sizeof(*note)) ? -EFAULT : 0;
	default:
		return -EINVAL;
	}
}

static void serve(struct pt_regs *regs, const unsigned long *args)
{
	int err;

	switch (args[1]) {
	case SALUS_CALL:
		err = salus_call(regs, args[2], args[3], args[4], (void __user *)args[5]);
		break;
	case SALUS_RETURN:
		err = salus_return(regs, args[2], args[3]);
		break;
	case SALUS_DESTROY:
		err = salus_destroy(regs, args[2]);
		break;
	default:
		salus_arch_set_result(regs, answer(args[1], args[2], args[3]));
		return;
	}

	if (err == -EINTR)
		salus_arch_repeat_syscall(regs);
	else if (err)
		salus_arch_set_result(regs, err);
}

static bool forbids(struct salus_compartment *here, int number, unsigned int first)
{
	const struct salus_syscalls *disabled = &here->disabled;
	int bit = salus_syscall_bit(number);

	/* Linux has no such call, or this continues one that was allowed: see cross_to(). */
	if (bit < 0 || number == __NR_restart_syscall)
		return false;
	bit = array_index_nospec(bit, SALUS_SYSCALL_BITS);
	if (READ_ONCE(disabled->words[bit / 32]) & BIT(bit % 32))
		return true;

	switch (number) {
	case __NR_personality:
		/* All ones only asks. */
		return ~first && first & READ_IMPLIES_EXEC;
	case __NR_execve:
	case __NR_execveat:
		/* The new program would have every call again. */
		return memchr_inv(disabled, 0, sizeof(*disabled));
	default:
		return false;
	}
}

asmlinkage bool salus_gate(struct pt_regs *regs)
{
	struct salus_compartment *here = salus_here();
	int number = syscall_get_nr(current, regs);
	unsigned long args[6];

	if (unlikely(!here)) {
		/* The flag has outlived an exec. */
		salus_arch_set_gated(false);
		return false;
	}

	syscall_get_arguments(current, regs, args);
	if (number == __NR_prctl && (int)args[0] == PR_SALUS && args[1] > SALUS_CREATE)
		serve(regs, args);
	else if (forbids(here, number, args[0]))
		salus_arch_set_result(regs, -EPERM);
	else
		return false;
	return true;
}

/* What the gate has let through, and all requests of a process that has no gate yet. */
long salus_prctl(unsigned long request, unsigned long a, unsigned long b)
{
	switch (request) {
	case SALUS_INIT:
		return salus_init();
	case SALUS_CREATE:
		return salus_create((void __user *)a, (void __user *)b);
	case SALUS_DISABLE:
		return salus_init() ?: disable((void __user *)a);
	case SALUS_LAYOUT:
	case SALUS_CALLER:
	case SALUS_NOTE:
		return -ENOENT;
	case SALUS_CALL:
		return -ESRCH;
	case SALUS_RETURN:
	case SALUS_DESTROY:
		return -EPERM;
	default:
		return -EINVAL;
	}
}
