// SPDX-License-Identifier: MIT
// A greedy LZ77 coder, for blocks of less than 64 KiB.
#ifndef LZ_H
#define LZ_H

#include <stddef.h>
#include <stdint.h>

// The most that a block can take when it is packed.
size_t lz_bound(size_t bytes);

// Both return the number of bytes that they wrote.
size_t lz_pack(uint8_t *out, const uint8_t *in, size_t bytes);
size_t lz_unpack(uint8_t *out, size_t room, const uint8_t *in, size_t bytes);

#endif
