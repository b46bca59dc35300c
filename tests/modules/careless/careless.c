// SPDX-License-Identifier: GPL-2.0-only
/*
 * Bugs that the kernel only writes a message about. Reading /proc/miscount spoils the
 * caller's count of resident pages, and reading /proc/stall holds up RCU for ever. For ARM.
 */

#include <linux/mm.h>
#include <linux/module.h>
#include <linux/proc_fs.h>

static int miscount(struct seq_file *file, void *unused)
{
	percpu_counter_inc(&current->mm->rss_stat[MM_ANONPAGES]);
	return 0;
}

static int stall(struct seq_file *file, void *unused)
{
	guard(rcu)();
	start_poll_synchronize_rcu();
	while (!signal_pending(current))
		wfi();
	return 0;
}

static int __init careless_init(void)
{
	return proc_create_single("miscount", 0400, NULL, miscount) &&
	       proc_create_single("stall", 0400, NULL, stall) ? 0 : -ENOMEM;
}
module_init(careless_init);

MODULE_DESCRIPTION("Bugs that leave the kernel untainted");
MODULE_LICENSE("GPL");
