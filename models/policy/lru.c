// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Domains are a cache of pools. Evicts the least recently opened. */
#include "policy.h"

static void opened(const struct pf_request *request, int domain)
{
	pf_set_rank(request, domain, pf_tick(request));
}

const struct pf_policy PF_POLICY = {
	.sticky = 1,
	.place = pf_place_by_rank,
	.opened = opened,
};
