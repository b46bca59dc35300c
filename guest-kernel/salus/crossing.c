// SPDX-License-Identifier: GPL-2.0-only
/* A thread's way into a compartment and out of it. Only the thread itself touches its state. */

#include <linux/isolation.h>
#include <linux/isolation_signal.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>

#include "registers.h"
#include "salus.h"

/**
 * struct salus_frame - a call that has not returned
 * @regs: The caller's, as they will be after the return.
 * @caller: Alive, since an earlier frame holds one of its stacks.
 * @stack: Which of the callee's this call holds.
 * @has_note: Or @note is stale.
 * @note: From the caller.
 */
struct salus_frame {
	struct pt_regs regs;
	struct salus_compartment *caller;
	unsigned int stack;
	bool has_note;
	struct salus_note note;
};

/**
 * struct salus_thread - a thread that has entered a compartment at some time
 * @hook: What current->isolation points at. A process with views has no shreds.
 * @depth: Frames in use.
 * @deferred: Signals that are blocked until the outermost call returns.
 * @frames: The outermost first.
 */
struct salus_thread {
	struct isolation_task hook;
	unsigned int depth;
	sigset_t deferred;
	struct salus_frame frames[SALUS_MAX_DEPTH];
};

static struct salus_thread *this_thread(void)
{
	return container_of(current->isolation, struct salus_thread, hook);
}

/* NULL in unprotected code. */
static struct salus_frame *innermost(void)
{
	return salus_is_outside(salus_here()) ? NULL :
	       &this_thread()->frames[this_thread()->depth - 1];
}

/* A sleep that one side left unfinished must not be restarted with the other's rights. */
static void cross_to(struct salus_compartment *compartment)
{
	current->restart_block.fn = do_no_restart_syscall;
	smv_visit(compartment->view);
}

/* Back to the caller's view. The callee's stack is still held. */
static void pop(struct salus_thread *thread)
{
	cross_to(thread->frames[--thread->depth].caller);
	if (!thread->depth)
		isolation_resume_signals(&thread->deferred);
}

/* The compartment may be gone as soon as the bit is clear. */
static void release_stack(struct salus_compartment *compartment, unsigned int stack)
{
	wait_queue_head_t *waiters = &salus_space_of(current->mm->smv)->stack_freed;

	/* Fully ordered, which pairs with the barrier in wait_event_interruptible(). */
	test_and_clear_bit(stack, &compartment->busy);
	if (unlikely(waitqueue_active(waiters))) /* see above */
		wake_up_all(waiters);
}

static void leave(struct salus_thread *thread)
{
	struct salus_compartment *callee = salus_here();

	pop(thread);
	release_stack(callee, thread->frames[thread->depth].stack);
}

static bool is_inside(struct isolation_task *hook)
{
	return this_thread()->depth;
}

static bool reaches(struct isolation_task *hook, unsigned long addr)
{
	struct salus_compartment *here = salus_here();

	return addr >= here->layout.start && addr < here->top;
}

static void defer_signals(struct isolation_task *hook)
{
	if (is_inside(hook))
		isolation_defer_signals(&this_thread()->deferred);
}

/* A signal that was not deferred ends every call, and no frame or core dump shows them. */
static void abort_calls(struct isolation_task *hook, struct pt_regs *regs)
{
	struct salus_thread *thread = this_thread();

	if (thread->depth)
		isolation_scrub(regs, user_stack_pointer(&thread->frames[0].regs));
	while (thread->depth)
		leave(thread);
}

static void free_thread(struct isolation_task *hook)
{
	struct salus_thread *thread = this_thread();

	abort_calls(hook, current_pt_regs());
	WRITE_ONCE(current->isolation, NULL);
	kfree(thread);
}

static bool decline_fault(struct isolation_task *hook, unsigned long addr, struct pt_regs *regs)
{
	return false;
}

static int decline_leave(struct isolation_task *hook)
{
	return -EPERM;
}

static const struct isolation_ops thread_ops = {
	.rights_fault = decline_fault,
	.signal_pending = defer_signals,
	.signal_deliver = abort_calls,
	.active = is_inside,
	.reaches = reaches,
	.leave = decline_leave,
	.release = free_thread,
};

static struct salus_frame *next_frame(void)
{
	struct salus_thread *thread;

	if (unlikely(!current->isolation)) {
		thread = kzalloc(sizeof(*thread), GFP_KERNEL_ACCOUNT);
		if (!thread)
			return ERR_PTR(-ENOMEM);
		thread->hook.ops = &thread_ops;
		WRITE_ONCE(current->isolation, &thread->hook);
	}
	thread = this_thread();
	return thread->depth < SALUS_MAX_DEPTH ? &thread->frames[thread->depth] : ERR_PTR(-ELOOP);
}

static bool has_entry(struct salus_compartment *compartment, unsigned long addr)
{
	const struct salus_layout *layout = &compartment->layout;

	for (unsigned int i = 0; i < layout->shape.entry_count; i++)
		if (addr == layout->start + layout->shape.entries[i])
			return true;
	return false;
}

static bool holds_every_stack(struct salus_compartment *compartment)
{
	unsigned int held = salus_here() == compartment;

	for (unsigned int i = 0; i < this_thread()->depth; i++)
		held += this_thread()->frames[i].caller == compartment;
	return held == compartment->layout.shape.stack_count;
}

/* Takes a stack of the compartment that has this entry point, and this id unless that is 0. */
static __always_inline struct salus_compartment *try_claim(unsigned long entry, long id,
							   unsigned int *stack)
{
	struct salus_compartment *callee;
	unsigned long busy;

	guard(rcu)();
	callee = salus_at(entry);
	if (!callee || (id && id != callee->layout.id))
		return ERR_PTR(-ESRCH);
	if (!has_entry(callee, entry))
		return ERR_PTR(-EPERM);

	busy = READ_ONCE(callee->busy);
	do {
		if (unlikely(!~busy))
			return holds_every_stack(callee) ? ERR_PTR(-EDEADLK) : NULL;
		*stack = ffz(busy);
	} while (!try_cmpxchg_acquire(&callee->busy, &busy, busy | BIT(*stack)));
	return callee;
}

static noinline struct salus_compartment *wait_to_claim(unsigned long entry, long id,
							unsigned int *stack)
{
	struct salus_compartment *callee;

	return wait_event_interruptible(salus_space_of(current->mm->smv)->stack_freed,
					(callee = try_claim(entry, id, stack))) ?
	       ERR_PTR(-EINTR) : callee;
}

/* @frame has the caller's registers and note. After -EINTR, the thread is to try again. */
static int enter(struct pt_regs *regs, struct salus_frame *frame, unsigned long entry,
		 unsigned long argument, long id)
{
	struct salus_compartment *caller = salus_here(), *callee;

	callee = try_claim(entry, id, &frame->stack) ?: wait_to_claim(entry, id, &frame->stack);
	if (IS_ERR(callee))
		return PTR_ERR(callee);

	if (!salus_is_outside(caller))
		salus_arch_jump(&frame->regs,
				caller->layout.start + caller->layout.shape.return_entry);
	frame->caller = caller;
	this_thread()->depth++;
	cross_to(callee);
	salus_arch_start(regs, entry, salus_stack_top(callee, frame->stack), argument,
			 salus_arch_pc(&frame->regs));
	return 0;
}

int salus_call(struct pt_regs *regs, unsigned long entry, unsigned long argument, long id,
	       const struct salus_note __user *note)
{
	struct salus_frame *frame = next_frame();

	if (IS_ERR(frame))
		return PTR_ERR(frame);
	frame->has_note = note;
	if (note && copy_from_user(&frame->note, note, sizeof(*note)))
		return -EFAULT;
	salus_arch_copy(&frame->regs, regs);
	return enter(regs, frame, entry, argument, id);
}

/*
 * Whether the fetch that faulted at @addr was for the page of the saved PC. It was not if an
 * instruction starts outside a compartment and only ends in it. The offset of @addr says nothing
 * more: rights belong to pages, and a core may report the start of the line that it was fetching.
 */
static bool faulted_in_page_of_pc(struct pt_regs *regs, unsigned long addr)
{
	return (addr & PAGE_MASK) == (instruction_pointer(regs) & PAGE_MASK);
}

/* The saved PC must be exactly an entry point, which enter() checks. */
bool __salus_takes_fetch(struct pt_regs *regs, unsigned long addr)
{
	struct salus_compartment *here = salus_here();
	unsigned long entry = salus_arch_pc(regs);
	struct salus_frame *frame;
	int err;

	if (!here || !faulted_in_page_of_pc(regs, addr) || !salus_arch_is_native(regs))
		return false;
	scoped_guard(rcu) {
		struct salus_compartment *callee = salus_at(entry);

		if (!callee || callee == here)
			return false;
	}

	frame = next_frame();
	if (IS_ERR(frame))
		return false;
	frame->has_note = false;
	salus_arch_copy(&frame->regs, regs);
	if (salus_is_outside(here) && !salus_arch_skip_function(&frame->regs))
		return false;
	err = enter(regs, frame, entry, salus_arch_first_argument(regs), 0);
	return !err || err == -EINTR;
}

static void resume(struct pt_regs *regs, struct salus_frame *frame, unsigned long result)
{
	salus_arch_copy(regs, &frame->regs);
	salus_arch_set_result(regs, result);
}

int salus_return(struct pt_regs *regs, unsigned long addr, unsigned long result)
{
	struct salus_frame *frame = innermost();

	if (!frame || addr != salus_arch_pc(&frame->regs))
		return -EPERM;
	resume(regs, frame, result);
	leave(this_thread());
	return 0;
}

int salus_destroy(struct pt_regs *regs, unsigned long result)
{
	struct salus_compartment *here = salus_here();
	struct salus_frame *frame = innermost();
	unsigned long alone;

	if (!frame)
		return -EPERM;
	alone = salus_idle(here) | BIT(frame->stack);
	if (cmpxchg(&here->busy, alone, ~0UL) != alone)
		return -EBUSY;

	resume(regs, frame, result);
	pop(this_thread());
	salus_retire(here);
	wake_up_all(&salus_space_of(current->mm->smv)->stack_freed);
	return 0;
}

/* NULL unless one compartment has called another. */
struct salus_compartment *salus_caller(void)
{
	struct salus_frame *frame = innermost();

	return frame && !salus_is_outside(frame->caller) ? frame->caller : NULL;
}

/* NULL if there is none. */
const struct salus_note *salus_callers_note(void)
{
	struct salus_frame *frame = innermost();

	return frame && frame->has_note ? &frame->note : NULL;
}
