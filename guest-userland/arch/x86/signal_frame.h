// SPDX-License-Identifier: MIT
// The frame that a signal's handler gets.
#ifndef X86_SIGNAL_FRAME_H
#define X86_SIGNAL_FRAME_H

#include <stddef.h>
#include <ucontext.h>

// Keeps a handler that only returns from going on with the shred's code.
static inline void forget_place(ucontext_t *frame) { frame->uc_mcontext.gregs[REG_RIP] = 0; }

// With no saved state, Linux resets the vector registers and PKRU, which closes every key.
static inline void forget_rights(ucontext_t *frame) { frame->uc_mcontext.fpregs = NULL; }

// The instruction that the signal interrupted.
static inline greg_t *place_in(ucontext_t *frame) { return &frame->uc_mcontext.gregs[REG_RIP]; }
// The unwinder knows that this is no return address.
#define UNWINDER_STEPS_BACK 0

#endif
