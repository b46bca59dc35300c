// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The unprotected baseline: entries and exits stay in the library, and pools are open. */
#include "policy.h"

/* Hosts know it by its name, so that no other policy can switch protection off. */
const struct pf_policy PF_POLICY = { .place = 0 };
