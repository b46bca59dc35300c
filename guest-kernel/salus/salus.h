/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Salus compartments (Avonds et al., SecureComm 2013), made of memory views.
 *
 * A compartment is a view and two domains. Every view may read the public one,
 * and only the compartment's may execute it, or reach the private one. So a
 * jump from outside faults, and if it is to an entry point, the thread changes
 * to that view. Unprotected code has a view as well. There is no master.
 *
 * The kernel keeps each thread's calls, so a return goes to the caller and
 * nowhere else, and no one can claim to be another caller.
 *
 * A call holds one of the callee's stacks until it returns, and that keeps the
 * compartment and its view alive. The thread stays counted among the users of
 * the outside view, and is back there before it exits.
 *
 * The locks are those of the views, see ../smv/smv.h, and spinlocks under
 * which no other is taken.
 */
#ifndef _MM_SALUS_SALUS_H
#define _MM_SALUS_SALUS_H

#include <linux/kref.h>
#include <linux/salus.h>
#include <linux/uidgid.h>
#include <linux/wait.h>
#include <pinfold/salus.h>

#include "../smv/smv.h"

/**
 * struct salus_code - the pages of a public section
 * @users: Compartments and spares, of any process.
 * @in_known: In the table of code.c.
 * @owner: Who loaded it.
 * @bytes: The rest of the last page is zeros.
 * @rcu: A clone finds it without a lock.
 * @pages: Never written once they are filled.
 */
struct salus_code {
	struct kref users;
	struct hlist_node in_known;
	kuid_t owner;
	unsigned long bytes;
	struct rcu_head rcu;
	struct page *pages[];
};

/**
 * struct salus_compartment - a compartment, or all unprotected code
 * @view: Points back here.
 * @busy: A bit for each stack that is in use or does not exist. All are set
 *	from when it is being destroyed.
 * @top: Of stack 0, which is the compartment's end.
 * @layout: Never changes. Zeros for unprotected code.
 * @disabled: Only grows, under smv_space.lock.
 * @public: Its domain, once it has one.
 * @private: Likewise.
 * @code: Its public section. NULL for unprotected code.
 * @origin: The loaded compartment from which a clone stems, which may be gone.
 *	Zeros unless this is a clone, in a place that the kernel chose.
 * @in_spares: In salus_space.spares, once it is a spare.
 * @rcu: Lookups take no lock.
 */
struct salus_compartment {
	struct smv_view *view;
	unsigned long busy;
	unsigned long top;
	struct salus_layout layout;
	struct salus_syscalls disabled;
	struct smv_domain *public, *private;
	struct salus_code *code;
	struct {
		long id;
		unsigned long start;
	} origin;
	struct list_head in_spares;
	struct rcu_head rcu;
};

/**
 * struct salus_space - the compartments of one mm
 * @layer: What the views know of it.
 * @outside: Unprotected code.
 * @slots: The compartment in each slot. A spare's are reserved, and read as NULL.
 * @stack_freed: For threads that found a compartment full.
 * @is_assembling: Bit 0 is held by the one thread that maps a new compartment.
 * @may_assemble: For the other threads that want one. Also woken for a new spare.
 * @spares_lock: For the next three.
 * @spares: See spares.c. The newest first.
 * @spare_bytes: The address space that they take.
 * @spare_vmas: The mappings that they take.
 */
struct salus_space {
	struct smv_layer layer;
	struct salus_compartment outside;
	struct xarray slots;
	wait_queue_head_t stack_freed;
	unsigned long is_assembling;
	wait_queue_head_t may_assemble;

	spinlock_t spares_lock;	/* see above */
	struct list_head spares;
	unsigned long spare_bytes;
	unsigned int spare_vmas;
};

static inline struct salus_space *salus_space_of(struct smv_space *space)
{
	return container_of(space->layer, struct salus_space, layer);
}

/* Where the current thread runs. NULL in a process without compartments. */
static inline struct salus_compartment *salus_here(void)
{
	return current->smv_root ? smv_view_of(current->smv_root)->private : NULL;
}

static inline bool salus_is_outside(struct salus_compartment *compartment)
{
	return !compartment->layout.id;
}

static inline bool salus_is_clone(struct salus_compartment *compartment)
{
	return compartment->origin.id;
}

/*
 * Counted from the top, where the first compartments go, so that the XArray is
 * shallow. An address outside the arena gives a key that no compartment has.
 */
static inline unsigned long salus_slot(unsigned long addr)
{
	return (SMV_ARENA_END - 1 - addr) / SMV_SLOT_BYTES;
}

/* Under RCU. */
static inline struct salus_compartment *salus_at(unsigned long addr)
{
	return xa_load(&salus_space_of(current->mm->smv)->slots, salus_slot(addr));
}

static inline unsigned long salus_stack_top(struct salus_compartment *compartment,
					    unsigned int stack)
{
	return compartment->top -
	       stack * (SALUS_GUARD_BYTES + compartment->layout.shape.stack_bytes);
}

/* The value of @busy while no thread is inside. */
static inline unsigned long salus_idle(struct salus_compartment *compartment)
{
	return ~GENMASK(compartment->layout.shape.stack_count - 1, 0);
}

/* code.c */
struct salus_code *salus_code_load(const void __user *contents, unsigned long bytes);
void salus_code_put(struct salus_code *code);

/* compartment.c */
long salus_create(struct salus_layout __user *request, const void __user *contents);
void salus_retire(struct salus_compartment *compartment);
void salus_free(struct salus_compartment *compartment);

/* crossing.c. The first three return 0 once @regs are those of the other side. */
int salus_call(struct pt_regs *regs, unsigned long entry, unsigned long argument, long id,
	       const struct salus_note __user *note);
int salus_return(struct pt_regs *regs, unsigned long addr, unsigned long result);
int salus_destroy(struct pt_regs *regs, unsigned long result);
struct salus_compartment *salus_caller(void);
const struct salus_note *salus_callers_note(void);

/* memory.c */
int salus_memory_vacate(struct mm_struct *mm, unsigned long start, unsigned long bytes);
int salus_memory_map(struct smv_space *space, struct salus_compartment *compartment);

/* space.c */
int salus_init(void);

/* spares.c */
bool salus_spare_keep(struct smv_space *space, struct salus_compartment *clone);
struct salus_compartment *salus_spare_take(struct smv_space *space, const struct salus_code *code,
					   const struct salus_shape *shape);

#endif /* _MM_SALUS_SALUS_H */
