// SPDX-License-Identifier: GPL-2.0-only
/* A driver with one invalidation bug of each kind, and for each a twin that is right. */

#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/pgalloc.h>
#include <linux/vmalloc.h>

/* An ioctl's request is one of these, in the order of sloppy.c among the programs. */
enum {
	WORKQUEUE = 0x100, KTHREAD, TIMER, AT_EXIT, BLOCKING, FREE_FRAME, FREE_TABLE, WALK_CACHE,
	VMALLOC, PENDING, OF_ARCHITECTURE,
	/* With this bit, it is the twin. */
	RIGHT = 0x1000,
};

static struct mm_struct *mm;
static unsigned long address;
static bool right;
static struct page *own_page;
static unsigned long spare_table;
static DECLARE_COMPLETION(done);

static pte_t *pte_of(unsigned long addr)
{
	return pte_offset_kernel(pmd_off(mm, addr), addr);
}

#ifdef CONFIG_ARM
#include <asm/tlbflush.h>

static void write_pte(pte_t *at, pte_t pte)
{
	set_pte_ext(at, pte, pte_val(pte) & L_PTE_USER ? PTE_EXT_NG : 0);
}

static void point_at(pmd_t *pmd, unsigned long table)
{
	__pmd_populate(pmd, __pa(table), _PAGE_USER_TABLE);
}

#define flush()		flush_tlb_mm(mm)
#define flush_kernel()	local_flush_tlb_all()

/* The broadcast is not waited for. The barrier that there is serves only for stores. */
static void bug_of_architecture(void)
{
	write_pte(pte_of(address), pte_wrprotect(*pte_of(address)));
	asm volatile("mcr p15, 0, %0, c8, c3, 0" : : "r" (0) : "memory");
	if (right)
		dsb(ish);
	else
		dsb(ishst);
}
#else
#include <asm/isolation.h>
#include <asm/tlbflush.h>

#define write_pte	set_pte

static void point_at(pmd_t *pmd, unsigned long table)
{
	set_pmd(pmd, __pmd(__pa(table) | _PAGE_TABLE));
}

#define flush()		flush_tlb_mm_range(mm, 0, ULONG_MAX, PAGE_SHIFT, true)
#define flush_kernel()	__flush_tlb_all()

/* The TLB still takes the page for dirty. */
static void bug_of_architecture(void)
{
	write_pte(pte_of(address), pte_mkclean(*pte_of(address)));
	if (right)
		flush();
}
#endif

static void flush_if_right(void)
{
	if (right)
		flush();
}

static noinline void sloppy_protect(void)
{
	write_pte(pte_of(address), pte_wrprotect(*pte_of(address)));
	/* This keeps the function on the stack. */
	barrier();
}

/* Even the twin takes its time. */
static int protect_and_sleep(void *unused)
{
	sloppy_protect();
	msleep(20);
	flush_if_right();
	complete(&done);
	return 0;
}

static void protect_in_work(struct work_struct *work)
{
	protect_and_sleep(NULL);
}

static void protect_in_timer(struct timer_list *timer)
{
	sloppy_protect();
	complete(&done);
}

/* As reclaim does, it takes the page away now, and will invalidate it in a batch. */
static void unmap_in_work(struct work_struct *work)
{
	write_pte(pte_of(address), __pte(0));
	flush_if_right();
	complete(&done);
	msleep(20);
	flush();
}

static DECLARE_WORK(protect_work, protect_in_work);
static DECLARE_WORK(unmap_work, unmap_in_work);
static DEFINE_TIMER(protect_timer, protect_in_timer);

static noinline void sloppy_free_frame(void)
{
	write_pte(pte_of(address), __pte(0));
	flush_if_right();
	__free_page(own_page);
	own_page = NULL;
	flush();
}

/* For a moment a copy of the page table serves, in which the address leads to another frame. */
static void use_spare_table(void)
{
	pmd_t *pmd = pmd_off(mm, address);
	unsigned long table = (unsigned long)pte_of(address) & PAGE_MASK;

	spare_table = __get_free_page(GFP_KERNEL | __GFP_NOFAIL);
	copy_page((void *)spare_table, (void *)table);
	point_at(pmd, spare_table);
	write_pte(pte_of(address), mk_pte(own_page, PAGE_READONLY));
	flush();
	point_at(pmd, table);
	flush_if_right();
}

static noinline void sloppy_remap_in_kernel(void)
{
	char *area = vzalloc(PAGE_SIZE);
	pte_t before;

	preempt_disable();
	WRITE_ONCE(*area, 1);
	before = *pte_of((unsigned long)area);
	write_pte(pte_of((unsigned long)area), mk_pte(own_page, PAGE_KERNEL));
	if (right)
		flush_kernel();
	WRITE_ONCE(*area, 2);
	write_pte(pte_of((unsigned long)area), before);
	flush_kernel();
	preempt_enable();
	vfree(area);
}

static long sloppy_ioctl(struct file *file, unsigned int request, unsigned long argument)
{
	address = argument;
	right = request & RIGHT;

	switch (request & ~RIGHT) {
	case WORKQUEUE:
		schedule_work(&protect_work);
		wait_for_completion(&done);
		break;
	case KTHREAD:
		kthread_run(protect_and_sleep, NULL, "sloppy");
		wait_for_completion(&done);
		break;
	case TIMER:
		mod_timer(&protect_timer, jiffies + 1);
		wait_for_completion(&done);
		flush_if_right();
		break;
	case AT_EXIT:
		file->private_data = current;
		break;
	case BLOCKING:
		protect_and_sleep(NULL);
		wait_for_completion(&done);
		break;
	case FREE_FRAME:
		sloppy_free_frame();
		break;
	case FREE_TABLE:
		use_spare_table();
		free_page(xchg(&spare_table, 0));
		flush();
		break;
	case WALK_CACHE:
		use_spare_table();
		break;
	case VMALLOC:
		sloppy_remap_in_kernel();
		break;
	case PENDING:
		schedule_work(&unmap_work);
		wait_for_completion(&done);
		break;
	case OF_ARCHITECTURE:
		bug_of_architecture();
		break;
	default:
		return -ENOTTY;
	}
	return 0;
}

static int sloppy_open(struct inode *inode, struct file *file)
{
	mm = current->mm;
	mmgrab(mm);
	own_page = alloc_page(GFP_KERNEL | __GFP_ZERO | __GFP_NOFAIL);
	file->private_data = NULL;
	return 0;
}

static int sloppy_mmap(struct file *file, struct vm_area_struct *vma)
{
	vm_flags_set(vma, VM_PFNMAP);
	vmf_insert_pfn(vma, vma->vm_start, page_to_pfn(own_page));
	return 0;
}

/* A task that has asked for it changes the opener's page as it exits. */
static int sloppy_flush(struct file *file, fl_owner_t owner)
{
	if (file->private_data == current) {
		file->private_data = NULL;
		sloppy_protect();
		flush_if_right();
	}
	return 0;
}

static int sloppy_release(struct inode *inode, struct file *file)
{
	flush_work(&unmap_work);
	free_page(xchg(&spare_table, 0));
	if (own_page)
		__free_page(own_page);
	mmdrop(mm);
	return 0;
}

static const struct file_operations sloppy_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = sloppy_ioctl,
	.open = sloppy_open,
	.mmap = sloppy_mmap,
	.flush = sloppy_flush,
	.release = sloppy_release,
};

static struct miscdevice sloppy_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "sloppy",
	.fops = &sloppy_fops,
};
module_misc_device(sloppy_device);

MODULE_DESCRIPTION("Invalidates too little or too late");
MODULE_LICENSE("GPL");
