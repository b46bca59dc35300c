// SPDX-License-Identifier: MIT
// The check of a copy whose ends the compiler could not place.
#include "top.h"

_Noreturn void __shred_stop_at(const char *where, const char *why);

static INLINE bool in_own_slot(const void *address) {
  return slot_of((uintptr_t)address) == slot_of(stack_pointer());
}

__attribute__((noinline)) bool shred_slot_in_pool(const void *address) {
  uintptr_t slot = slot_of((uintptr_t)address);
  struct top *state = top();

  for (unsigned i = 0; i < state->asked && i < KNOWN_SLOTS; i++) {
    if (state->known[i] / 2 == slot) return state->known[i] % 2;
  }
  bool owned = ask_driver(SHREDS_BOUND_OWNS, (uintptr_t)address) == 1;
  state->known[state->asked++ % KNOWN_SLOTS] = 2 * slot + owned;
  return owned;
}

bool shred_owns(const void *address) {
  return is_protected() && (in_own_slot(address) || shred_slot_in_pool(address));
}

static INLINE struct clean *clean_at(const void *address) {
  struct clean *local = on_stack(address) ? top()->clean : NULL;

  while (local && (uintptr_t)address - local->start >= local->size) local = local->next;
  return local;
}

static INLINE bool is_pool_data(const char *from, size_t size) {
  struct clean *local = clean_at(from);

  if (local) return size > local->start + local->size - (uintptr_t)from;
  return shred_owns(from) || shred_owns(from + size - 1);
}

bool __shred_is_pool_data(const void *from) { return from && is_pool_data(from, 1); }

// Pool data is about to be written there.
void __shred_soil(const void *to) {
  struct clean *local = clean_at(to);

  if (local) local->size = 0;
}

// An origin that says the same after the function that it points into has returned.
const void *__shred_settle(const void *from) {
  return !from || !on_stack(from) ? from : clean_at(from) ? NULL : top();
}

static __attribute__((noinline)) void check(const char *to, const char *from, size_t size,
                                            const char *where) {
  if (!size || !is_pool_data(from, size)) return;
  if (!shred_owns(to) || !shred_owns(to + size - 1)) {
    __shred_stop_at(where, "pool data is copied to ordinary memory");
  }
  __shred_soil(to);
}

// `from` is NULL for a value that was computed. Most copies go to a block in the stack's own slot.
__attribute__((always_inline)) void __shred_check_copy(const char *to, const char *from,
                                                       size_t size, const char *where) {
  bool stays = in_own_slot(to) && in_own_slot(to + size - 1) && !on_stack(to);

  if (from && !stays && is_protected()) check(to, from, size, where);
}

__attribute__((always_inline)) void __shred_push_clean(struct clean *local) {
  *local = (struct clean){.next = top()->clean};
  top()->clean = local;
}

__attribute__((always_inline)) void __shred_set_clean(struct clean *local, void *start,
                                                      size_t size) {
  local->start = (uintptr_t)start;
  local->size = size;
}

// With all that were pushed after it.
__attribute__((always_inline)) void __shred_pop_clean(struct clean *local) {
  top()->clean = local->next;
}

__attribute__((always_inline)) const void **__shred_origin(int index) {
  return &top()->origins[index];
}
