// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Domains are a cache of pools. Opens at entry, and evicts the least recently opened. */
#include "policy.h"

/* A domain's note is the time of its last use, and the extra note is the clock. */
static void opened(const struct pf_request *request)
{
	request->notes[request->held] = ++request->notes[request->domain_count];
}

static struct pf_choice place(const struct pf_request *request)
{
	int oldest = PF_WAIT;

	if (request->held != PF_NO_DOMAIN)
		return pf_answer(request->held);

	for (int domain = 0; domain < request->domain_count; domain++) {
		if (pf_pinned(request, domain))
			continue;
		if (oldest == PF_WAIT || request->notes[domain] < request->notes[oldest])
			oldest = domain;
	}
	return oldest == PF_WAIT ? pf_answer(PF_WAIT) : pf_take(request, oldest);
}

const struct pf_policy PF_POLICY = {
	.name = "lru",
	.open = PF_OPEN_AT_ENTRY,
	.leave = PF_LEAVE_TAGGED,
	.place = place,
	.opened = opened,
};
