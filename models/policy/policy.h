/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A policy decides which hardware domain a pool gets. It only decides: its host
 * checks each answer, evicts, retags and flushes. The same source compiles into
 * the kernel and on the host, so it is freestanding C with no headers but this.
 *
 * Cores call a policy concurrently, without a lock and with interrupts off. What
 * it reads may be out of date; the host notices, and asks again.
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
};

/* One of the domains that pools may use. Cores share no cache line for two. */
struct pf_domain {
	int pool;	   /* the owner, or PF_NO_POOL */
	unsigned int pins; /* cores that have it open; its owner cannot go */
} __attribute__((aligned(64)));

struct pf_request {
	int pool;
	int held; /* the domain that the pool owns, or PF_NO_DOMAIN */
	unsigned int core;
	int domain_count;
	const struct pf_domain *domains;
	/*
	 * The policy's memory, zeroed for each process: a word per domain, and
	 * one more at [domain_count]. A racing core may overwrite an update.
	 */
	unsigned long long *notes;
};

struct pf_choice {
	int domain;
	int victim; /* the owner that the policy saw there, and means to evict */
};

enum pf_open {
	PF_OPEN_NEVER,	  /* no protection */
	PF_OPEN_AT_ENTRY, /* and whenever the shred gets a core again */
	PF_OPEN_AT_FAULT,
};

enum pf_leave {
	PF_LEAVE_TAGGED, /* the pool keeps its domain until it is evicted */
	PF_LEAVE_LOCKED, /* the last core to close moves it to the lock domain */
};

struct pf_policy {
	const char *name;
	enum pf_open open;
	enum pf_leave leave;
	/* Not asked about a pool that is open on another core: that is joined. */
	struct pf_choice (*place)(const struct pf_request *request);
	/* Optional: request->held has just been opened. */
	void (*opened)(const struct pf_request *request);
};

/*
 * A policy file defines this one object. A host that links several policies
 * renames it for each, with -DPF_POLICY=...
 */
#ifndef PF_POLICY
#define PF_POLICY pf_chosen_policy
#endif
extern const struct pf_policy PF_POLICY;

static inline int pf_owner(const struct pf_request *request, int domain)
{
	return __atomic_load_n(&request->domains[domain].pool, __ATOMIC_RELAXED);
}

static inline int pf_pinned(const struct pf_request *request, int domain)
{
	return __atomic_load_n(&request->domains[domain].pins, __ATOMIC_RELAXED) != 0;
}

/* Take @domain from whoever owns it. */
static inline struct pf_choice pf_take(const struct pf_request *request, int domain)
{
	struct pf_choice choice = { domain, pf_owner(request, domain) };

	return choice;
}

/* Evict nobody: @answer is an unowned or held domain, PF_WAIT or PF_REFUSE. */
static inline struct pf_choice pf_answer(int answer)
{
	struct pf_choice choice = { answer, PF_NO_POOL };

	return choice;
}

/*
 * The placement of Shreds (Chen et al., IEEE S&P 2016, III-D): each core has a
 * domain of its own. Where cores outnumber domains and that one is in use, the
 * pool stays where it is, or borrows the next that is not.
 */
static inline struct pf_choice pf_place_per_core(const struct pf_request *request)
{
	int domain = (int)request->core;

	/* ARMv7 has no divide instruction that a kernel may count on. */
	while (domain >= request->domain_count)
		domain -= request->domain_count;

	if (pf_pinned(request, domain) && request->held != PF_NO_DOMAIN)
		return pf_answer(request->held);

	for (int tried = 0; tried < request->domain_count; tried++) {
		if (!pf_pinned(request, domain))
			return pf_take(request, domain);
		if (++domain == request->domain_count)
			domain = 0;
	}
	return pf_answer(PF_WAIT);
}

#ifdef __cplusplus
}
#endif

#endif
