// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A pool keeps its first domain for good. One pool too many gets ENOSPC. */
#include "policy.h"

static struct pf_choice place(const struct pf_request *request)
{
	struct pf_choice choice = pf_place_by_rank(request);

	if (choice.domain == PF_WAIT || choice.victim != PF_NO_POOL)
		return pf_answer(PF_REFUSE);
	return choice;
}

/* So that free domains come first. */
static void opened(const struct pf_request *request, int domain)
{
	if (domain != request->held)
		pf_set_rank(request, domain, 1);
}

const struct pf_policy PF_POLICY = {
	.sticky = 1,
	.place = place,
	.opened = opened,
};
