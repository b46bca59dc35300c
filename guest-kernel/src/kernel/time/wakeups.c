// SPDX-License-Identifier: GPL-2.0-only
/*
 * /proc/wakeups: all that could make a task run, other than a device and the
 * reader. timer.c includes this file, for the sake of its timer bases.
 *
 * Each line names the function that a pending timer leads to, or is "running"
 * if something ran while the list was made. Deferrable timers are left out,
 * since they do not wake an idle machine.
 */

#include <linux/kthread.h>
#include <linux/proc_fs.h>
#include <linux/sched/stat.h>
#include <linux/seq_file.h>

struct wakeup_list {
	struct seq_file *file;
	void *last;	/* A thousand sleepers need not cost a thousand searches for a symbol. */
};

static void list_function(struct wakeup_list *list, void *function)
{
	if (function != list->last)
		seq_printf(list->file, "%ps\n", function);
	list->last = function;
}

/* Looks through the callbacks that all delayed work, and all sleeping kernel threads, share. */
static void *purpose_of(struct timer_list *timer)
{
	if (timer->function == delayed_work_timer_fn)
		return container_of(timer, struct delayed_work, timer)->work.func;
	if (timer->function == process_timeout)
		return kthread_func(container_of(timer, struct process_timer, timer)->task) ?:
		       process_timeout;
	return timer->function;
}

/* This and the next return true if a callback is running. */
static bool list_wheel(struct wakeup_list *list, struct timer_base *base)
{
	struct timer_list *timer;
	unsigned int slot;

	guard(raw_spinlock_irq)(&base->lock);
	for_each_set_bit(slot, base->pending_map, WHEEL_SIZE)
		hlist_for_each_entry(timer, &base->vectors[slot], entry)
			if (!(timer->flags & TIMER_DEFERRABLE))
				list_function(list, purpose_of(timer));
	return base->running_timer;
}

static bool list_hrtimers(struct wakeup_list *list, struct hrtimer_clock_base *base)
{
	struct timerqueue_node *node;

	guard(raw_spinlock_irq)(&base->cpu_base->lock);
	for (node = timerqueue_getnext(&base->active); node && node->expires != KTIME_MAX;
	     node = timerqueue_iterate_next(node))
		list_function(list, container_of(node, struct hrtimer, node)->function);
	return base->running;
}

static bool is_awake(struct task_struct *task)
{
	/* It may be throttled, or on its way to a run queue. */
	if (task_is_running(task) || READ_ONCE(task->__state) == TASK_WAKING)
		return true;
	/* A task sets its state before it decides to sleep. One that sleeps may leave late. */
	return READ_ONCE(task->on_rq) && !task->se.sched_delayed;
}

static bool another_task_is_awake(void)
{
	struct task_struct *process, *task;

	guard(rcu)();
	for_each_process_thread(process, task)
		if (task != current && is_awake(task))
			return true;
	return false;
}

static int show_wakeups(struct seq_file *file, void *unused)
{
	const unsigned long long switches = nr_context_switches();
	struct wakeup_list list = { .file = file };
	bool running = false;
	int cpu;

	for_each_online_cpu(cpu) {
		for (int i = 0; i < NR_BASES; i++)
			running |= list_wheel(&list, per_cpu_ptr(&timer_bases[i], cpu));
		for (int i = 0; i < HRTIMER_MAX_CLOCK_BASES; i++)
			running |= list_hrtimers(&list, &per_cpu(hrtimer_bases, cpu).clock_base[i]);
	}
	/* In this order: a task that sets a timer behind our back is awake, or has switched. */
	if (running || another_task_is_awake() || nr_context_switches() != switches)
		seq_puts(file, "running\n");
	return 0;
}

static int __init wakeups_init(void)
{
	return proc_create_single("wakeups", 0400, NULL, show_wakeups) ? 0 : -ENOMEM;
}
fs_initcall(wakeups_init);
