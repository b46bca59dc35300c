// SPDX-License-Identifier: GPL-2.0-only
/* A driver that takes access to a page away, and invalidates it only if it is asked to. */

#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>

/* Bits of an ioctl's request. Its argument is the page's address. */
#define RETAG		0x100
#define PROTECT		0x200
#define INVALIDATE	0x400

/* Closed in every thread, unless a shred opens it. */
#define CLOSED_TAG	15

#ifdef CONFIG_ARM
#include <asm/domain.h>
#include <asm/tlbflush.h>

static noinline void forgetful_retag(pmd_t *pmd, unsigned long addr)
{
	for (int half = 0; half < 2; half++)
		pmd[half] = __pmd(pmd_val(pmd[half]) | PMD_DOMAIN(CLOSED_TAG));
}

/* The hardware's table follows Linux's own. */
static noinline void forgetful_protect(pmd_t *pmd, unsigned long addr)
{
	pte_t *pte = pte_offset_kernel(pmd, addr);

	pte[0] = pte_wrprotect(pte[0]);
	pte[PTE_HWTABLE_PTRS] = __pte(pte_val(pte[PTE_HWTABLE_PTRS]) | PTE_EXT_APX);
}

static void invalidate(void)
{
	flush_tlb_mm(current->mm);
}

static void rewrite_rights(void)
{
	set_domain(get_domain());
}
#else
#include <asm/isolation.h>
#include <asm/special_insns.h>

static noinline void forgetful_retag(pmd_t *pmd, unsigned long addr)
{
	pte_offset_kernel(pmd, addr)->pte |= (pteval_t)CLOSED_TAG << _PAGE_BIT_PKEY_BIT0;
}

static noinline void forgetful_protect(pmd_t *pmd, unsigned long addr)
{
	pte_offset_kernel(pmd, addr)->pte &= ~_PAGE_RW;
}

static void invalidate(void)
{
	flush_tlb_mm_range(current->mm, 0, ULONG_MAX, PAGE_SHIFT, false);
}

static void rewrite_rights(void)
{
	wrpkru(rdpkru());
}
#endif

static long forgetful_ioctl(struct file *file, unsigned int request, unsigned long addr)
{
	pmd_t *pmd = pmd_off(current->mm, addr);

	if (request & RETAG)
		forgetful_retag(pmd, addr);
	if (request & PROTECT)
		forgetful_protect(pmd, addr);
	if (request & INVALIDATE)
		invalidate();
	/* This is what hides the bug on stock QEMU. */
	rewrite_rights();
	return 0;
}

static const struct file_operations forgetful_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = forgetful_ioctl,
};

static struct miscdevice forgetful_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "forgetful",
	.fops = &forgetful_fops,
};
module_misc_device(forgetful_device);

MODULE_DESCRIPTION("Forgets a TLB invalidation");
MODULE_LICENSE("GPL");
