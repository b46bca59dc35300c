// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Fills the domains, and then evicts at random, by the run's seed. */
#include "policy.h"

enum { FILLED }; /* the process's note */

static struct pf_choice place(const struct pf_request *request)
{
	unsigned int count = (unsigned int)request->domain_count;
	unsigned int domain = request->process->notes[FILLED];

	if (domain < count)
		request->process->notes[FILLED] = domain + 1;
	else
		domain = pf_random(request, count);
	return pf_take(request, pf_unpinned_from(request, (int)domain));
}

const struct pf_policy PF_POLICY = {
	.sticky = 1,
	.place = place,
};
