// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* libmpk's key cache, evicting at every miss, which makes it lru. */
/*
 * Park et al., USENIX ATC 2019. At a lower eviction rate, libmpk serves a miss with page
 * protection, which opens the pool to every thread. The driver never does that.
 */
#include "lru.c"
