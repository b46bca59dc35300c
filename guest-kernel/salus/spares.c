// SPDX-License-Identifier: GPL-2.0-only
/*
 * A spare is what is left of a destroyed clone: its view, its domains and its
 * mappings, with no private page. The next clone of that code takes it over.
 * Spares go when the compartment does that was loaded with their code.
 *
 * To map and unmap takes mmap_lock for writing, and every thread that needs the
 * lock then queues behind the others, each of which must first get its core.
 * A server with a compartment for each session would leave most cores idle.
 * To keep a spare and to take one needs no lock that sleeps.
 */

#include "salus.h"

/* The rest of the arena, and of the process's mappings, stays free for other uses. */
#define MAX_SPARE_BYTES	((SMV_ARENA_END - SMV_ARENA_START) / 4)
#define MAX_SPARE_VMAS	(READ_ONCE(sysctl_max_map_count) / 4)

static unsigned long span_of(struct salus_compartment *spare)
{
	return spare->top - spare->layout.start;
}

/* At most: see salus_memory_map(). */
static unsigned int vmas_of(struct salus_compartment *spare)
{
	return 3 + 2 * spare->layout.shape.stack_count;
}

/* An origin gives up its slots before it drops its spares, so under spares_lock none is missed. */
static bool origin_lives(struct salus_compartment *clone)
{
	struct salus_compartment *origin;

	guard(rcu)();
	origin = salus_at(clone->origin.start);
	return origin && origin->layout.id == clone->origin.id;
}

/* No thread is inside @clone, and none can find it. False if it has to be dismantled instead. */
bool salus_spare_keep(struct smv_space *space, struct salus_compartment *clone)
{
	struct salus_space *salus = salus_space_of(space);

	if (!smv_domain_try_wipe(space, clone->private))
		return false;

	guard(spinlock)(&salus->spares_lock);
	if (span_of(clone) > MAX_SPARE_BYTES - salus->spare_bytes ||
	    salus->spare_vmas + vmas_of(clone) > MAX_SPARE_VMAS || !origin_lives(clone))
		return false;
	salus->spare_bytes += span_of(clone);
	salus->spare_vmas += vmas_of(clone);
	list_add(&clone->in_spares, &salus->spares);
	return true;
}

/* Returns the newest spare with this @code and this @shape, or NULL. A NULL one matches all. */
struct salus_compartment *salus_spare_take(struct smv_space *space, const struct salus_code *code,
					   const struct salus_shape *shape)
{
	struct salus_space *salus = salus_space_of(space);
	struct salus_compartment *spare;

	guard(spinlock)(&salus->spares_lock);
	list_for_each_entry(spare, &salus->spares, in_spares) {
		if ((code && spare->code != code) ||
		    (shape && memcmp(&spare->layout.shape, shape, sizeof(*shape))))
			continue;
		salus->spare_bytes -= span_of(spare);
		salus->spare_vmas -= vmas_of(spare);
		list_del(&spare->in_spares);
		return spare;
	}
	return NULL;
}
