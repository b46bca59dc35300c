// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Learns which pool follows which, and tags those that are due next under one flush. */
/*
 * Victims are drawn as in random. A pool is tagged ahead only if it has followed the one
 * before it lately, since a wrong guess costs two retags and a pool that might have hit.
 *
 * The constants were tuned on the workload "pools": see docs/mechanisms/policies.md.
 */
#include "policy.h"

enum { FILLED }; /* the process's note */

enum {
	/* Pools and threads whose numbers differ by a multiple of these share an entry. */
	POOLS = 256,
	THREADS = 64,
	/* A successor's trust goes up to the first of these, and from the second on it counts. */
	MOST_TRUST = 3,
	ENOUGH_TRUST = 2,
	/* How far along the chain of successors one miss looks. */
	HORIZON = 6,
	/* Of the times that a pool has no trusted successor, one in so many notes a new guess. */
	GUESS_EVERY = 3,
};

/* A pool's notes can be reached only while it is asked about. All processes share these guesses. */
static struct link {
	int next;
	short trust;
	/* Kept up only for a pool that a trusted link has led to, to spare the rest the writes. */
	char is_expected, has_domain;
} links[POOLS];

static struct walker {
	int last;
	int steps_left;
	unsigned int turn;
} __attribute__((aligned(64))) walkers[THREADS];

static struct link *link_of(int pool)
{
	return &links[(unsigned int)pool % POOLS];
}

static void note_domain(int pool, char has_domain)
{
	if (link_of(pool)->is_expected)
		link_of(pool)->has_domain = has_domain;
}

static struct pf_choice place(const struct pf_request *request)
{
	unsigned int count = (unsigned int)request->domain_count;
	unsigned int domain = request->process->notes[FILLED];
	struct pf_choice choice;

	if (domain < count)
		request->process->notes[FILLED] = domain + 1;
	else
		domain = pf_random(request, count);
	choice = pf_take(request, pf_unpinned_from(request, (int)domain));
	if (choice.victim != PF_NO_POOL)
		note_domain(choice.victim, 0);
	return choice;
}

/* It writes only what changes, since other cores read the same lines. */
static void learn(struct walker *walker, int pool)
{
	struct link *before = link_of(walker->last);

	if (before->next != pool) {
		if (before->trust)
			before->trust--;
		else if (++walker->turn % GUESS_EVERY == 0)
			before->next = pool;
	} else if (before->trust < MOST_TRUST && ++before->trust == ENOUGH_TRUST) {
		link_of(pool)->is_expected = 1;
		link_of(pool)->has_domain = 1;
	}
}

static void opened(const struct pf_request *request, int domain)
{
	struct walker *walker = &walkers[request->thread % THREADS];

	if (domain != request->held)
		note_domain(request->pool, 1);
	if (request->is_ahead || walker->last == request->pool)
		return;
	/* While all pools fit there is nothing to learn for. */
	if (request->process->notes[FILLED] == (unsigned int)request->domain_count)
		learn(walker, request->pool);
	walker->last = request->pool;
}

/* Each core's pools must last until their turn, while the other cores evict too. */
static int horizon(const struct pf_request *request)
{
	int share = request->domain_count / (int)request->process->cores;

	return share < HORIZON ? share : HORIZON;
}

static int ahead(const struct pf_request *request)
{
	struct walker *walker = &walkers[request->thread % THREADS];
	const struct link *link = link_of(request->pool);

	if (link->trust < ENOUGH_TRUST)
		return PF_NO_POOL;
	if (!request->is_ahead)
		walker->steps_left = horizon(request);
	while (link->trust >= ENOUGH_TRUST && walker->steps_left-- > 0) {
		int next = link->next;

		link = link_of(next);
		if (!link->has_domain)
			return next;
	}
	return PF_NO_POOL;
}

const struct pf_policy PF_POLICY = {
	.flush = PF_FLUSH_ASID,
	.sticky = 1,
	.place = place,
	.opened = opened,
	.ahead = ahead,
};
