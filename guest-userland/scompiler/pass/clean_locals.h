// SPDX-License-Identifier: MIT
// The runtime takes all of a pool for pool data, the secure stack included, except for the locals
// on its list. Such a local is *clean* from its start until pool data is copied into it.
#pragma once

#include "origins.h"

namespace shreds {

// Zeros follow each clean local, so that a load which starts inside it reads nothing else.
inline constexpr uint64_t kPaddingBytes = 16;

// Marks a local whose address another thread might find. Such a local is clean only as long as no
// two threads have been in its pool at once. Call this before any check is added.
void note_escape(AllocaInst &local);

// Fills the local with zeros whenever its life begins, over what earlier calls have left there.
void clear_stale_bytes(AllocaInst &local);

// Puts the function's locals on the list while they live. Each is an alloca or a call of
// kPlainBlock. Its variable arguments count as one more, unless the caller passes pool data.
void list_as_clean(Function &function, ArrayRef<Instruction *> locals);

// How much of the stack the call's variable arguments take. It must be exact, since the caller's
// own locals follow them.
uint64_t stacked_bytes(CallBase &call);

}  // namespace shreds
