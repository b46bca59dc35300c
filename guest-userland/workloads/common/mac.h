// SPDX-License-Identifier: MIT
// A message authentication code: SipHash-2-4, by Aumasson and Bernstein.
#ifndef MAC_H
#define MAC_H

#include <stddef.h>
#include <stdint.h>

struct mac_key {
  uint64_t low, high;
};

// Requires the result that the authors publish for their example.
void mac_self_test(void);

// Fills in the key of a stream of the run's seed, and leaves no copy on the stack.
void mac_make_key(struct mac_key *key, int stream);

uint64_t mac(const struct mac_key *key, const void *message, size_t bytes);

#endif
