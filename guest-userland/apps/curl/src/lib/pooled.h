// SPDX-License-Identifier: MIT
// The password from a netrc file lives in this pool. The rest of curl gets a stand-in for it.
#ifndef POOLED_H
#define POOLED_H

#include <shred.h>

#define PASSWORD_POOL 1
#define PASSWORD_STAND_IN "(in the pool)"

#endif
