// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The unprotected baseline: shred calls stay in the library. */
#include "policy.h"

const struct pf_policy PF_POLICY = {
	.name = "none",
	.open = PF_OPEN_NEVER,
};
