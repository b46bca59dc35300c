// SPDX-License-Identifier: MIT
// Only the kernel can write DACR. Nothing calls these, since HAS_KEYS is false.
#ifndef ARM_RIGHTS_H
#define ARM_RIGHTS_H

#include <stdint.h>

#define HAS_KEYS false
#define KEY_COUNT 0

static inline void open_one_key(uint32_t opener, const uint32_t *closed) { __builtin_trap(); }
static inline void close_keys(const uint32_t *closed) { __builtin_trap(); }

#endif
