// SPDX-License-Identifier: MIT
// The frame that a signal's handler gets.
#ifndef ARM64_SIGNAL_FRAME_H
#define ARM64_SIGNAL_FRAME_H

#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

// Linux's POE_MAGIC and POR_EL0_INIT. Headers from before 6.12 lack them.
#define RIGHTS_RECORD 0x504f4530
#define ONLY_KEY_0 0x7

// Keeps a handler that only returns from going on with the shred's code.
static inline void forget_place(ucontext_t *frame) { frame->uc_mcontext.pc = 0; }

// The saved POR_EL0, or NULL. Each record starts with its kind and its size.
static inline uint64_t *rights_in(ucontext_t *frame) {
  for (uint32_t *record = (void *)frame->uc_mcontext.__reserved; *record; record += record[1] / 4) {
    if (*record == RIGHTS_RECORD) return (uint64_t *)(record + 2);
  }
  return NULL;
}

static inline void forget_rights(ucontext_t *frame) {
  if (rights_in(frame)) *rights_in(frame) = ONLY_KEY_0;
}

#endif
