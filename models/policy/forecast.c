// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Evicts the pool that is expected back last for what it costs, and flushes the cheaper way. */
/*
 * Time counts misses, so a run without misses writes nothing here. Each pool has a
 * running mean of the gaps between its uses. What its age adds to that depends on how
 * irregular the process's gaps are: in a cycle an older pool is due sooner, among
 * random choices age tells little, and between bursts it tells most.
 *
 * The constants were tuned on the workload "pools": see docs/mechanisms/policies.md.
 */
#include "policy.h"

/* A pool's notes, and its domain's copy of them. */
enum { LAST_USE, GAP, DEVIATION, CHEAPNESS };
/* The process's. */
enum { NOW, HAND, IRREGULARITY, WEIGHT_OF_AGE, USUAL_SCORE };

enum {
	/* One miss, in the unit of time. */
	TICK = 16,
	/* A longer time counts as this, so that no score overflows. */
	FOR_EVER = 1 << 20,
	CANDIDATES = 16,
	/* Irregularity: a deviation over its gap, in 1024ths. Independent choices give 690. */
	REGULAR = 635,
	RANDOM = 717,
	BURSTY = 1182,
	/* Cycles on ARM: for flushing two pools by page, and for each core's refills. */
	BY_PAGE = 600,
	EACH_PAGE = 54,
	EACH_CORE = 160,
};

/* So that a hit saves no registers for it. */
#define APART __attribute__((__noinline__))

/* A running mean: it moves one part in 2^@shift towards @sample. */
static void blend(unsigned int *mean, int sample, int shift)
{
	*mean += (sample - (int)*mean) >> shift;
}

static int since(unsigned int then, unsigned int now)
{
	return now - then < FOR_EVER ? now - then : FOR_EVER;
}

/* The time until the owner is expected back, over the cost of bringing it back. */
static unsigned int score(const struct pf_domain *domain, const unsigned int *shared)
{
	int age = since(domain->notes[LAST_USE], shared[NOW]);
	int wait = domain->notes[GAP] + (age * (int)shared[WEIGHT_OF_AGE] >> 4);

	/* One that is long overdue has probably gone. */
	return (wait > age >> 2 ? wait : age >> 2) * domain->notes[CHEAPNESS];
}

/* Each candidate costs a cache miss, so the first that is nearly as good as usual will do. */
static int choose_victim(const struct pf_request *request)
{
	unsigned int *shared = request->process->notes;
	unsigned int enough = shared[USUAL_SCORE] / 16 * 13, best = 0;
	int left = request->domain_count < CANDIDATES ? request->domain_count : CANDIDATES;
	int number = shared[HAND], victim = PF_WAIT;

	for (; left--; number = pf_next(request, number)) {
		const struct pf_domain *domain = &request->domains[number];
		unsigned int value;

		if (domain->pins)
			continue;
		if (domain->pool == PF_NO_POOL)
			return number;
		value = score(domain, shared);
		if (value < best)
			continue;
		best = value;
		victim = number;
		if (enough && best >= enough)
			break;
	}
	if (victim == PF_WAIT)
		return pf_unpinned_from(request, number);
	blend(&shared[USUAL_SCORE], best, enough ? 3 : 0);
	return victim;
}

/* Where a flush interrupts, going by page does that for each pool, and never saves as much. */
static enum pf_flush cheaper_flush(const struct pf_process *process, unsigned int pages)
{
	if (!process->flush_interrupts &&
	    BY_PAGE + EACH_PAGE * pages < EACH_CORE * process->cores)
		return PF_FLUSH_PAGE;
	return PF_FLUSH_ASID;
}

static struct pf_choice place(const struct pf_request *request)
{
	int victim = choose_victim(request);
	struct pf_choice choice;

	if (victim == PF_WAIT)
		return pf_answer(PF_WAIT);
	/* At once, so that another core's search starts behind this victim. */
	request->process->notes[HAND] = pf_next(request, victim);
	choice = pf_take(request, victim);
	choice.flush = cheaper_flush(request->process,
				     request->pages + request->domains[victim].pages);
	return choice;
}

static void learn_gap(unsigned int *own, unsigned int now, int domain_count)
{
	int gap = since(own[LAST_USE], now), error = gap - own[GAP];

	if (own[GAP]) {
		blend(&own[DEVIATION], error < 0 ? -error : error, 3);
		blend(&own[GAP], gap, 3);
	} else {
		own[GAP] = domain_count * TICK;
		own[DEVIATION] = own[GAP] * RANDOM >> 10;
	}
	own[LAST_USE] = now;
}

/* In 16ths. The note holds the irregularity less RANDOM, since it starts as 0. */
static void learn_weight_of_age(unsigned int *shared, const unsigned int *own)
{
	int excess;

	blend(&shared[IRREGULARITY], (own[DEVIATION] << 10) / (own[GAP] + 1) - RANDOM, 4);
	excess = shared[IRREGULARITY];
	if (excess > BURSTY - RANDOM)
		excess = BURSTY - RANDOM;
	if (excess < REGULAR - RANDOM)
		shared[WEIGHT_OF_AGE] = -16;
	else
		shared[WEIGHT_OF_AGE] = excess > 0 ? 3 + excess / 5 : 3;
}

/* From 32 down to 4. Only with keys does a retag take longer for more pages. */
static unsigned int cheapness(const struct pf_request *request)
{
	if (!request->process->keys)
		return 32;
	return 4 + 28 * 256 / (256 + request->pages);
}

static APART void learn(const struct pf_request *request, int domain)
{
	unsigned int *shared = request->process->notes, *own = request->history->notes;
	unsigned int *copy = request->domains[domain].notes;

	if (domain != request->held) {
		shared[NOW] += TICK;
		copy[CHEAPNESS] = cheapness(request);
		/* On ARM a division is a call, so most misses skip it. */
		if (shared[NOW] / TICK % 4 == 0 && own[GAP])
			learn_weight_of_age(shared, own);
	}
	learn_gap(own, shared[NOW], request->domain_count);
	copy[LAST_USE] = own[LAST_USE];
	copy[GAP] = own[GAP];
}

static void opened(const struct pf_request *request, int domain)
{
	if (domain != request->held ||
	    request->domains[domain].notes[LAST_USE] != request->process->notes[NOW])
		learn(request, domain);
}

const struct pf_policy PF_POLICY = {
	.sticky = 1,
	.place = place,
	.opened = opened,
};
