// SPDX-License-Identifier: GPL-2.0-only
/*
 * The pages of public sections. No process can write to them, so compartments
 * with the same code share them, which keeps that code warm in the caches.
 */

#include <linux/cacheflush.h>
#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "salus.h"

/* By size, the newest first. */
static DEFINE_HASHTABLE(known, 6);
static DEFINE_SPINLOCK(known_lock);

static void release(struct kref *users)
{
	struct salus_code *code = container_of(users, struct salus_code, users);

	scoped_guard(spinlock, &known_lock)
		hash_del(&code->in_known);
	for (unsigned long i = 0; i < PFN_UP(code->bytes) && code->pages[i]; i++)
		put_page(code->pages[i]);
	kvfree_rcu(code, rcu);
}

void salus_code_put(struct salus_code *code)
{
	kref_put(&code->users, release);
}

/* With the caller's rights. */
static int fill(struct salus_code *code, const void __user *contents)
{
	for (unsigned long done = 0; done < code->bytes; done += PAGE_SIZE) {
		unsigned long count = min(code->bytes - done, PAGE_SIZE);
		struct page *page = alloc_page(GFP_KERNEL_ACCOUNT);

		if (!page)
			return -ENOMEM;
		code->pages[PFN_DOWN(done)] = page;
		if (copy_from_user(page_address(page), contents + done, count))
			return -EFAULT;
		memset(page_address(page) + count, 0, PAGE_SIZE - count);
		/* On ARM, the first process to map it would do this, and a second might not wait. */
		flush_icache_range((unsigned long)page_address(page),
				   (unsigned long)page_address(page) + PAGE_SIZE);
	}
	return 0;
}

/*
 * Only the newest of this size is a candidate, so that a load makes at most one comparison.
 * Another user's is none: the time of a load would tell what that user runs.
 */
static struct salus_code *get_candidate(const struct salus_code *code)
{
	struct salus_code *other;

	guard(spinlock)(&known_lock);
	hash_for_each_possible(known, other, in_known, code->bytes)
		if (other->bytes == code->bytes && uid_eq(other->owner, code->owner) &&
		    kref_get_unless_zero(&other->users))
			return other;
	return NULL;
}

static bool are_equal(const struct salus_code *one, const struct salus_code *other)
{
	for (unsigned long i = 0; i < PFN_UP(one->bytes); i++)
		if (memcmp(page_address(one->pages[i]), page_address(other->pages[i]), PAGE_SIZE))
			return false;
	return true;
}

/* Takes the caller's reference to @code, and returns one to it or to its equal. */
static struct salus_code *deduplicate(struct salus_code *code)
{
	struct salus_code *other = get_candidate(code);

	if (other && are_equal(code, other)) {
		salus_code_put(code);
		return other;
	}
	if (other)
		salus_code_put(other);

	guard(spinlock)(&known_lock);
	hash_add(known, &code->in_known, code->bytes);
	return code;
}

/* The copy is what is compared, since another thread could change @contents meanwhile. */
struct salus_code *salus_code_load(const void __user *contents, unsigned long bytes)
{
	struct salus_code *code;
	int err;

	code = kvzalloc(struct_size(code, pages, PFN_UP(bytes)), GFP_KERNEL_ACCOUNT);
	if (!code)
		return ERR_PTR(-ENOMEM);
	kref_init(&code->users);
	code->owner = current_euid();
	code->bytes = bytes;

	err = fill(code, contents);
	if (!err)
		return deduplicate(code);
	salus_code_put(code);
	return ERR_PTR(err);
}
