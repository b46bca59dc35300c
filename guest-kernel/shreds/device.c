// SPDX-License-Identifier: GPL-2.0-only
/* The S-driver of Shreds (Chen et al., IEEE S&P 2016): /dev/shreds and its parameters. */

#define pr_fmt(fmt) "shreds: " fmt

#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <pinfold/bound.h>
#include <pinfold/shreds.h>

#include "arch.h"
#include "decision.h"
#include "directory.h"
#include "domain.h"
#include "guard.h"
#include "heap.h"
#include "pool.h"
#include "shortcut.h"
#include "space.h"
#include "thread.h"

module_param_named(domains, shred_domain_count, int, 0444);
MODULE_PARM_DESC(domains, "How many domains pools may use, besides the lock domain");

module_param_named(address_spaces, shred_address_spaces, int, 0444);
MODULE_PARM_DESC(address_spaces, "How many a process has, each with all of those domains");

static_assert(SHREDS_PRCTL_BOUND == PR_ISOLATION_REQUEST);
static_assert(SHREDS_BOUND_ENTER_HINTED == (SHREDS_BOUND_ENTER | SHREDS_HINTED));
static_assert(SHREDS_BOUND_SLOT_BYTES == SHREDS_SLOT_BYTES);

/* What a pool's new extent is a mapping of, if the request comes with no descriptor. */
static struct file *bound_device;

static long get_info(struct shreds_info __user *to)
{
	struct shred_space *space = shred_space_current();
	struct shreds_info info = {
		.protects = shred_protects,
		.domains = space ? space->tag_count : shred_domain_count,
		.retags = shred_pool_total_retags(),
	};

	return copy_to_user(to, &info, sizeof(info)) ? -EFAULT : 0;
}

static long call(struct file *device, struct shreds_call __user *request, unsigned int hint)
{
	u64 pool;

	return get_user(pool, &request->pool) ?:
	       shred_thread_call(pool, hint, device, &request->stack_top);
}

static struct shred_pool *unprotected_pool(unsigned long number)
{
	struct shred_space *space = shred_space_current() ?: shred_space_get();

	return IS_ERR(space) ? ERR_CAST(space) : shred_space_pool(space, number);
}

/* The pool that a request for memory is about, or an ERR_PTR. */
static struct shred_pool *requesting_pool(void)
{
	unsigned long number;

	if (shred_protects)
		return shred_thread_pool() ?: ERR_PTR(-EPERM);

	number = SHREDS_FOURTH_ARGUMENT(current_pt_regs());
	return number > INT_MAX ? ERR_PTR(-EPERM) : unprotected_pool(number);
}

static long alloc_block(struct file *device, struct shreds_alloc __user *request)
{
	struct shred_pool *pool = requesting_pool();
	unsigned long addr;
	u64 bytes;

	if (IS_ERR(pool))
		return PTR_ERR(pool);
	if (get_user(bytes, &request->bytes))
		return -EFAULT;

	addr = shred_heap_alloc(pool, device, bytes);
	if (IS_ERR_VALUE(addr))
		return addr;
	if (put_user(addr, &request->address)) {
		shred_heap_free(pool, addr);
		return -EFAULT;
	}
	return 0;
}

static long free_block(unsigned long addr)
{
	struct shred_pool *pool = requesting_pool();

	return IS_ERR(pool) ? PTR_ERR(pool) : shred_heap_free(pool, addr);
}

static long list_heap(struct shred_pool *pool, unsigned long directory)
{
	unsigned long heap = shred_heap_arena(pool, bound_device, 0);

	if (IS_ERR_VALUE(heap) || !directory)
		return heap;
	return shred_directory_add(directory, pool->number, heap) ?: heap;
}

static long shreds_ioctl(struct file *device, unsigned int request, unsigned long arg)
{
	unsigned int hint = shred_hint_of(request, current_pt_regs());

	switch (request) {
	case SHREDS_INFO:
		return get_info((void __user *)arg);
	case SHREDS_ENTER:
	case SHREDS_ENTER | SHREDS_HINTED:
		return shred_protects ? shred_thread_enter(arg, hint) : -EOPNOTSUPP;
	case SHREDS_CALL:
	case SHREDS_CALL | SHREDS_HINTED:
		return shred_protects ? call(device, (void __user *)arg, hint) : -EOPNOTSUPP;
	case SHREDS_EXIT:
		return shred_protects ? shred_thread_exit() : -EOPNOTSUPP;
	case SHREDS_WATCH:
		return shred_thread_watch((void __user *)arg);
	case SHREDS_ALLOC:
		return alloc_block(device, (void __user *)arg);
	case SHREDS_FREE:
		return free_block(arg);
	default:
		return -ENOTTY;
	}
}

static long serve_bound(unsigned long request, unsigned long arg)
{
	struct shred_pool *pool;

	if ((request & ~SHREDS_HINTED) == SHREDS_BOUND_ENTER) {
		unsigned int hint = shred_hint_of(request, current_pt_regs());

		return shred_protects ? shred_thread_call_bound(arg, hint, bound_device) : -EOPNOTSUPP;
	}

	pool = requesting_pool();
	if (IS_ERR(pool))
		return PTR_ERR(pool);

	switch (request) {
	case SHREDS_BOUND_ALLOC:
		return shred_heap_alloc(pool, bound_device, arg);
	case SHREDS_BOUND_FREE:
		return shred_heap_free(pool, arg);
	case SHREDS_BOUND_OWNS:
		return !!shred_pool_extent(pool, arg);
	case SHREDS_BOUND_ARENA:
		return shred_heap_arena(pool, bound_device, arg);
	case SHREDS_BOUND_HEAP:
		return list_heap(pool, arg);
	default:
		return -EINVAL;
	}
}

static bool is_directory(unsigned long pgoff)
{
	return pgoff == PFN_DOWN(SHREDS_DIRECTORY_OFFSET);
}

static int shreds_mmap(struct file *device, struct vm_area_struct *vma)
{
	if (is_directory(vma->vm_pgoff))
		return shred_directory_mmap(vma);
	return shred_pool_mmap(device, vma);
}

static unsigned long shreds_find_area(struct file *device, unsigned long hint, unsigned long bytes,
				      unsigned long pgoff, unsigned long flags)
{
	if (is_directory(pgoff))
		return mm_get_unmapped_area(current->mm, NULL, hint, bytes, 0, flags);
	return shred_pool_find_slots(bytes);
}

const struct file_operations shreds_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = shreds_ioctl,
	.mmap = shreds_mmap,
	.get_unmapped_area = shreds_find_area,
};

static struct miscdevice shreds_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "shreds",
	.fops = &shreds_fops,
	.mode = 0666,
};

/* There is no exit function: tasks and mms point into this module until they end. */
static int __init shreds_init(void)
{
	int err = shred_policy_init();

	if (err)
		return err;
	if (shred_domain_count < 1 || shred_domain_count > SHREDS_MAX_DOMAINS) {
		pr_err("domains must be from 1 to %d\n", SHREDS_MAX_DOMAINS);
		return -EINVAL;
	}
	if (shred_address_spaces < 1 || shred_address_spaces > SHREDS_MAX_ADDRESS_SPACES) {
		pr_err("address_spaces must be from 1 to %d\n", SHREDS_MAX_ADDRESS_SPACES);
		return -EINVAL;
	}
	if (shred_address_spaces > 1 && !IS_ENABLED(CONFIG_SMV)) {
		pr_err("further address spaces need a kernel with CONFIG_SMV\n");
		return -EINVAL;
	}
	if (!shred_policy.serial)
		shred_thread_ops.shortcut = shred_shortcut;

	bound_device = anon_inode_getfile("[shreds]", &shreds_fops, NULL, O_RDWR);
	if (IS_ERR(bound_device))
		return PTR_ERR(bound_device);
	err = misc_register(&shreds_device);
	if (err) {
		/* At once, for it must not outlive shreds_fops. */
		__fput_sync(bound_device);
		return err;
	}
	preempt_notifier_inc();
	if (shred_protects)
		shred_guard_install();
	WRITE_ONCE(isolation_serve, serve_bound);
	return 0;
}
module_init(shreds_init);

MODULE_DESCRIPTION("Memory pools that only their shreds can reach");
MODULE_LICENSE("GPL");
