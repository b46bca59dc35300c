// SPDX-License-Identifier: MIT
// What shred_hint() has left for a thread's next entry.
#ifndef LIBSHRED_HINT_H
#define LIBSHRED_HINT_H

extern __thread unsigned shred_next_hint
    __attribute__((visibility("hidden"), tls_model("initial-exec")));

static inline unsigned take_hint(void) {
  const unsigned hint = shred_next_hint;

  if (__builtin_expect(hint, 0)) shred_next_hint = 0;
  return hint;
}

#endif
