// SPDX-License-Identifier: MIT
// Redirection checks for code without source, put into the running variants.
#ifndef MVEE_PATCH_H
#define MVEE_PATCH_H

#include "monitor.h"

// Whether this trap is the one after which the site is patched.
bool wants_patch(uint64_t site);
// All variants must be stopped at one rendezvous. A site that cannot be patched goes on trapping.
void patch(uint64_t site);
// The same for a system call instruction, which must be patchable.
void patch_call(uint64_t site);
// A thread that is cancelled in a trampoline could not unwind its stack.
void unpatch_calls(void);
bool is_patchable(uint64_t site), is_patched(uint64_t site);
void forget_patches(uint64_t start, uint64_t bytes);

#endif
