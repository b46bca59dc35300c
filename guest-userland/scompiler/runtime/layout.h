// SPDX-License-Identifier: MIT
// What the gates, which are in assembler, share with the C on either side of them.
#ifndef SCOMPILER_LAYOUT_H
#define SCOMPILER_LAYOUT_H

// A secure stack is the upper half of an aligned block of twice this size. Under the policy "none"
// a shred runs on the lower half of an ordinary one. So the stack pointer, which nobody else can
// write, says where the stack's ends are and whether the pool is protected.
#define STACK_BYTES 0x40000
// Above the first frame: struct top.
#define TOP_BYTES 320
#define PRCTL_EXIT 0x49534f4c

#ifndef __ASSEMBLER__
#include <pinfold/shreds.h>
#include <stddef.h>
#include <stdint.h>

_Static_assert(STACK_BYTES == SHREDS_STACK_BYTES && PRCTL_EXIT == SHREDS_PRCTL_EXIT, "");

// The upper 32 bits of a gate's result. The lower are a negative errno, errno, or an exit status.
enum ending { REFUSED = -1, RETURNED, CALLED_EXIT, CALLED_EXIT_AT_ONCE, CALLED_ABORT };

// `plain_top` is NULL, except under "none".
typedef int64_t gate(void *frame, int error, void *plain_top, int pool, unsigned hint);

// Under "none", the directory of heaps. A shred that has a secure stack never reads this.
extern const struct shreds_listing *__shred_directory __attribute__((visibility("hidden")));
#endif

#endif
