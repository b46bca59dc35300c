// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A pool keeps its first domain for good. One pool too many gets ENOSPC. */
#include "policy.h"

static struct pf_choice place(const struct pf_request *request)
{
	if (request->held != PF_NO_DOMAIN)
		return pf_answer(request->held);

	for (int domain = 0; domain < request->domain_count; domain++) {
		int owner = pf_owner(request, domain);

		/* Another core may have placed this very pool a moment ago. */
		if (owner == PF_NO_POOL || owner == request->pool)
			return pf_answer(domain);
	}
	return pf_answer(PF_REFUSE);
}

const struct pf_policy PF_POLICY = {
	.name = "static",
	.open = PF_OPEN_AT_ENTRY,
	.leave = PF_LEAVE_TAGGED,
	.place = place,
};
