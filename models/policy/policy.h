/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A policy decides which hardware domain a pool gets. It only decides: its host
 * checks each answer, evicts, retags and flushes. The same source compiles into
 * the kernel and into the replayer, so it is freestanding C that calls nothing.
 *
 * Unless it is .serial, cores call a policy concurrently, with interrupts off. What
 * it reads may then be out of date, and a racing core may overwrite what it notes.
 * So before the driver believes a refusal, or blames a wrong move, it asks again.
 */
#ifndef PINFOLD_POLICY_H
#define PINFOLD_POLICY_H

#ifdef __cplusplus
extern "C" {
#endif

enum {
	PF_NO_POOL = -1,
	PF_NO_DOMAIN = -1,
	/* Answers that stand in for a domain. */
	PF_WAIT = -2,	/* ask again when a domain closes */
	PF_REFUSE = -3, /* fail the entry with ENOSPC */
	/* Words of a policy's own for each domain, pool and process. They start as 0. */
	PF_NOTES = 8,
	/* How many pools one miss may tag ahead of their use. */
	PF_MAX_AHEAD = 8,
};

enum pf_open {
	PF_OPEN_AT_ENTRY, /* and whenever the shred gets a core again */
	PF_OPEN_AT_FAULT,
};

enum pf_leave {
	PF_LEAVE_TAGGED, /* the pool keeps its domain until it is evicted */
	PF_LEAVE_LOCKED, /* the last core to close moves it to the lock domain */
};

/* How TLBs forget a pool's old tag, from the narrowest way to the widest. All are safe. */
enum pf_flush {
	PF_FLUSH_AUTO, /* by page, but by ASID for a large pool */
	PF_FLUSH_PAGE,
	PF_FLUSH_ASID, /* once for the pool and its victim together */
	PF_FLUSH_ALL,
};

/* A copy of what the host knows of a domain. Cores share no cache line for two. */
struct pf_domain {
	int pool;		 /* the owner, or PF_NO_POOL */
	unsigned int pins;	 /* cores that have it open; its owner cannot go */
	unsigned int pages;	 /* the owner's, when it was last opened or closed */
	unsigned long long rank; /* only pf_set_rank() may change it; 0 once the owner goes */
	unsigned int notes[PF_NOTES];
} __attribute__((aligned(64)));

/* What stays with a pool, with or without a domain. */
struct pf_history {
	int domain; /* the last that it held, or PF_NO_DOMAIN */
	unsigned int notes[PF_NOTES];
};

struct pf_process {
	unsigned int cores; /* of the machine */
	int keys;	    /* each page has the tag, so a retag takes longer for a larger pool */
	unsigned int random;
	unsigned long long ticks;
	unsigned int notes[PF_NOTES];
	/* Domain d is in the address space d / this. To open it, a thread moves there. */
	int domains_per_space;
	/* A flush interrupts the other cores. Otherwise the hardware broadcasts it. */
	int flush_interrupts;
};

/* A host with thousands of domains keeps their ranks in order, to spare a search. */
struct pf_ranking {
	void (*changed)(struct pf_ranking *ranking, int domain);
	int (*lowest)(struct pf_ranking *ranking);
};

struct pf_request {
	int pool;
	int held;	    /* the domain that the pool owns, or PF_NO_DOMAIN */
	unsigned int pages; /* that the pool has mapped */
	unsigned int core;
	unsigned int thread; /* no two of a process's threads have the same number at one time */
	unsigned int hint;   /* what shred_hint() gave for the thread's shred, or 0 */
	unsigned int now;    /* nanoseconds, which wrap after 4 s; 0 unless the policy is .timed */
	int is_ahead;	     /* nobody has entered the pool: .ahead has named it */
	struct pf_history *history;
	struct pf_process *process;
	int domain_count;
	/* These two are for the functions below. */
	struct pf_domain *domains;
	struct pf_ranking *ranking;
};

/* Padded to two words, which a compiler returns without a detour through the stack. */
struct pf_choice {
	int domain;
	int victim; /* the owner that the policy saw there, and means to evict */
	enum pf_flush flush; /* PF_FLUSH_AUTO leaves it to the policy's .flush */
} __attribute__((aligned(8)));

/* All but .place may be left out. */
struct pf_policy {
	enum pf_open open;
	enum pf_leave leave;
	enum pf_flush flush;
	/* One call at a time in the whole machine, at the price of a lock. */
	int serial;
	/* A pool that has a domain keeps it, so .place is not asked. That makes a hit quicker. */
	int sticky;
	/* Requests have the time, at the price of reading a clock for each. */
	int timed;
	/* Not asked about a pool that is open on another core: that is joined. */
	struct pf_choice (*place)(const struct pf_request *request);
	/* The pool is open in @domain. If that is not request->held, it has just moved in. */
	void (*opened)(const struct pf_request *request, int domain);
	/* The last core has closed request->held. The answer takes the place of .leave. */
	enum pf_leave (*closed)(const struct pf_request *request);
	/*
	 * The pool has just moved in, and the TLBs are yet to be flushed. Name another that
	 * is to share that flush, or PF_NO_POOL. If it has had a domain and has none now, it
	 * goes through .place, .opened and then this, with request->is_ahead.
	 */
	int (*ahead)(const struct pf_request *request);
};

/*
 * A policy file defines this one object. A host that links several policies
 * renames it for each, with -DPF_POLICY=...
 */
#ifndef PF_POLICY
#define PF_POLICY pf_chosen_policy
#endif
extern const struct pf_policy PF_POLICY;

/* PF_FLUSH_AUTO goes by page up to here. The lower figure is Linux's own ceiling on x86. */
static inline unsigned int pf_auto_flush_pages(int flush_interrupts)
{
	return flush_interrupts ? 33 : 64;
}

static inline int pf_exists(const struct pf_request *request, int domain)
{
	return (unsigned int)domain < (unsigned int)request->domain_count;
}

/* A number that is no domain gets a spare entry, which never has an owner. */
static inline struct pf_domain *pf_domain_at(const struct pf_request *request, int domain)
{
	return &request->domains[pf_exists(request, domain) ? domain : request->domain_count];
}

static inline int pf_owner(const struct pf_request *request, int domain)
{
	return __atomic_load_n(&pf_domain_at(request, domain)->pool, __ATOMIC_RELAXED);
}

static inline int pf_pinned(const struct pf_request *request, int domain)
{
	return __atomic_load_n(&pf_domain_at(request, domain)->pins, __ATOMIC_RELAXED) != 0;
}

/* Take @domain from whoever owns it. PF_WAIT and PF_REFUSE pass through. */
static inline struct pf_choice pf_take(const struct pf_request *request, int domain)
{
	struct pf_choice choice = { domain, pf_owner(request, domain), PF_FLUSH_AUTO };

	return choice;
}

/* Evict nobody: @answer is an unowned or held domain, PF_WAIT or PF_REFUSE. */
static inline struct pf_choice pf_answer(int answer)
{
	struct pf_choice choice = { answer, PF_NO_POOL, PF_FLUSH_AUTO };

	return choice;
}

/* 1, 2, 3 and so on, for each process. */
static inline unsigned long long pf_tick(const struct pf_request *request)
{
	return ++request->process->ticks;
}

/* From 0 to @bound - 1, by the run's seed: a Weyl sequence through MurmurHash3's finaliser. */
static inline unsigned int pf_random(const struct pf_request *request, unsigned int bound)
{
	unsigned int bits = request->process->random += 0x9e3779b9;

	bits = (bits ^ bits >> 16) * 0x85ebca6b;
	bits = (bits ^ bits >> 13) * 0xc2b2ae35;
	return (unsigned long long)(bits ^ bits >> 16) * bound >> 32;
}

static inline void pf_set_rank(const struct pf_request *request, int domain,
			       unsigned long long rank)
{
	pf_domain_at(request, domain)->rank = rank;
	if (request->ranking && pf_exists(request, domain))
		request->ranking->changed(request->ranking, domain);
}

/* Of the domains that are not pinned, the first of the lowest rank; or PF_WAIT. */
static inline int pf_lowest(const struct pf_request *request)
{
	const struct pf_domain *domains = request->domains;
	unsigned long long least = ~0ULL;
	int lowest = PF_WAIT;

	if (request->ranking)
		return request->ranking->lowest(request->ranking);

	for (int domain = request->domain_count - 1; domain >= 0; domain--) {
		unsigned long long rank = domains[domain].rank;

		if (domains[domain].pins)
			continue;
		lowest = rank <= least ? domain : lowest;
		least = rank <= least ? rank : least;
	}
	return lowest;
}

/* The domain after @domain, round and round. */
static inline int pf_next(const struct pf_request *request, int domain)
{
	return domain + 1 < request->domain_count ? domain + 1 : 0;
}

/* The first domain from @domain on that is not pinned; or PF_WAIT. */
static inline int pf_unpinned_from(const struct pf_request *request, int domain)
{
	for (int tried = 0; tried < request->domain_count; tried++) {
		if (!pf_pinned(request, domain))
			return domain;
		domain = pf_next(request, domain);
	}
	return PF_WAIT;
}

/* Domains as a cache: a pool stays where it is, or evicts the lowest rank. */
static inline struct pf_choice pf_place_by_rank(const struct pf_request *request)
{
	if (request->held != PF_NO_DOMAIN)
		return pf_answer(request->held);
	return pf_take(request, pf_lowest(request));
}

/*
 * The placement of Shreds (Chen et al., IEEE S&P 2016, III-D): each core has a
 * domain of its own. Where cores outnumber domains and that one is in use, the
 * pool stays where it is, or borrows the next that is not.
 */
static inline struct pf_choice pf_place_per_core(const struct pf_request *request)
{
	unsigned int core = request->core, count = (unsigned int)request->domain_count;
	/* On ARM a division is a call. */
	int own = (int)(core < count ? core : core % count);

	if (pf_pinned(request, own) && request->held != PF_NO_DOMAIN)
		return pf_answer(request->held);
	return pf_take(request, pf_unpinned_from(request, own));
}

#ifdef __cplusplus
}
#endif

#endif
