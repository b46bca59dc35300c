// SPDX-License-Identifier: MIT
// The frame that a signal's handler gets.
#ifndef ARM_SIGNAL_FRAME_H
#define ARM_SIGNAL_FRAME_H

#include <ucontext.h>

// Keeps a handler that only returns from going on with the shred's code.
static inline void forget_place(ucontext_t *frame) { frame->uc_mcontext.arm_pc = 0; }

// A frame holds none.
static inline void forget_rights(ucontext_t *frame) {}

// The instruction that the signal interrupted.
static inline unsigned long *place_in(ucontext_t *frame) { return &frame->uc_mcontext.arm_pc; }
// The unwinder takes that for a return address, and looks up the function this many bytes before.
#define UNWINDER_STEPS_BACK 2

#endif
