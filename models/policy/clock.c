// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A hand goes round, and evicts the first pool that was not opened since it last came by. */
#include "policy.h"

enum { HAND };	 /* the process's note */
enum { OPENED }; /* a domain's */

static struct pf_choice place(const struct pf_request *request)
{
	int hand = (int)request->process->notes[HAND];

	/* After one round no mark is left, unless other cores have made new ones. */
	for (int step = 0; step < request->domain_count; step++) {
		struct pf_domain *domain = pf_domain_at(request, hand);

		if (!pf_pinned(request, hand)) {
			if (!domain->notes[OPENED])
				break;
			domain->notes[OPENED] = 0;
		}
		hand = pf_next(request, hand);
	}
	hand = pf_unpinned_from(request, hand);
	if (hand != PF_WAIT)
		request->process->notes[HAND] = (unsigned int)pf_next(request, hand);
	return pf_take(request, hand);
}

static void opened(const struct pf_request *request, int domain)
{
	pf_domain_at(request, domain)->notes[OPENED] = 1;
}

const struct pf_policy PF_POLICY = {
	.sticky = 1,
	.place = place,
	.opened = opened,
};
