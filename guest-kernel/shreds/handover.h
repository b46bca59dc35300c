/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Gives a process's domains to its pools, as the policy decides.
 *
 * The invariant: while a core has a domain open, no page table and no TLB entry
 * that the core can use tags another pool of that process with the domain.
 *
 * It holds because an open domain is pinned, a pinned domain keeps its owner, and
 * a domain changes hands in this order: lock the old owner, tag the new one, pin,
 * flush both, and only then open. None of this depends on the policy. The flushes
 * come last and under no lock, because on x86 they wait for other cores. A pool that
 * is tagged ahead is not pinned during its flush, so whoever opens a domain that is
 * not ready flushes again what may be left.
 */
#ifndef SHREDS_HANDOVER_H
#define SHREDS_HANDOVER_H

#include <linux/types.h>

#include "space.h"

/**
 * struct shred_handover - what a core must see to before it opens a domain
 * @count: Of @moves, besides the first.
 * @moves: First the domain that the core has pinned, and then those of the pools that
 *	the policy has tagged ahead. Each has its count of changes as the policy left it.
 * @pools: For each of those, its owner and then the one that has departed from it.
 */
struct shred_handover {
	int count;
	struct {
		int domain;
		unsigned int changes;
	} moves[1 + PF_MAX_AHEAD];
	struct shred_pool *pools[SHREDS_MAX_FLUSHED];
};

/*
 * Returns the domain that the thread's pool now owns and this core has pinned. -EBUSY:
 * there is none just now. -ENOSPC: the policy refuses the pool. -EIO: the policy is at
 * fault. Interrupts are off.
 */
int shred_handover_pin(struct shred_thread *thread, struct shred_handover *handover);

/* Flush what must be gone before this core opens the domain that it has pinned. */
void shred_handover_finish(struct shred_space *space, struct shred_handover *handover);

/* Returns true if that locked the thread's pool. Interrupts are off. */
bool shred_handover_unpin(struct shred_thread *thread, int domain);

/* If two calls give the same sum, no domain changed in between. Interrupts are off. */
unsigned int shred_handover_count_changes(struct shred_space *space);

/* The caller holds the domain's lock. */
static inline unsigned int shred_handover_add_pins(struct shred_domain *domain, int added, int pages)
{
	struct pf_domain *shown = domain->shown;
	unsigned int pins = domain->pins + added;

	WRITE_ONCE(domain->pins, pins);
	domain->changes++;
	WRITE_ONCE(shown->pins, pins);
	shown->pages = pages;
	return pins;
}

#endif /* SHREDS_HANDOVER_H */
