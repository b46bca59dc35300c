// SPDX-License-Identifier: MIT
// The vault's answer crosses unprotected memory. A random note from the session hides it there.
#ifndef TLS_PAD_H
#define TLS_PAD_H

#include <mbedtls/sha256.h>
#include <salus.h>

// Adds SHA-256(note, 0), SHA-256(note, 1) and so on, or takes them away again.
static inline void apply_pad(unsigned char *data, size_t bytes, const struct salus_note *note) {
  struct {
    struct salus_note note;
    unsigned char counter;
  } seed = {*note, 0};
  unsigned char pad[SALUS_DIGEST_BYTES];

  for (size_t i = 0; i < bytes; i++) {
    seed.counter = i / sizeof pad;
    if (i % sizeof pad == 0 && mbedtls_sha256((void *)&seed, sizeof seed, pad, 0)) __builtin_trap();
    data[i] ^= pad[i % sizeof pad];
  }
}

#endif
