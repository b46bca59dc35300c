// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* VDom's eviction: a pool goes back to its previous domain, or else as in lru. */
/* Yuan et al., ASPLOS 2023. Its other half is the driver's further address spaces. */
#include "policy.h"

static struct pf_choice place(const struct pf_request *request)
{
	int previous = request->history->domain;

	if (previous != PF_NO_DOMAIN && !pf_pinned(request, previous))
		return pf_take(request, previous);
	return pf_place_by_rank(request);
}

static void opened(const struct pf_request *request, int domain)
{
	pf_set_rank(request, domain, pf_tick(request));
}

const struct pf_policy PF_POLICY = {
	.sticky = 1,
	.place = place,
	.opened = opened,
};
