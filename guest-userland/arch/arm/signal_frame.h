// SPDX-License-Identifier: MIT
// The frame of a signal that has ended a shred.
#ifndef ARM_SIGNAL_FRAME_H
#define ARM_SIGNAL_FRAME_H

#include <ucontext.h>

// Keeps a handler that only returns from going on with the shred's code.
static inline void forget_place(ucontext_t *frame) { frame->uc_mcontext.arm_pc = 0; }

// A frame holds none.
static inline void forget_rights(ucontext_t *frame) {}

#endif
