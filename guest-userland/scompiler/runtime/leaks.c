// SPDX-License-Identifier: MIT
// The check of a copy whose ends the compiler could not place.
#include "top.h"

#define PAGE_BYTES 4096
// Small numbers, and those just below zero, are often kept in pointers.
#define SMALL_NUMBERS 0x10000

extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char _end[] __attribute__((visibility("hidden")));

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
  struct clean *local = on_stack(address) || top()->has_clean_blocks ? top()->clean : NULL;

  while (local && (uintptr_t)address - local->start >= local->size) local = local->next;
  return local;
}

static INLINE bool is_pool_data(const char *from, size_t size) {
  struct clean *local = clean_at(from);

  if (local) return size > local->start + local->size - (uintptr_t)from;
  return shred_owns(from) || shred_owns(from + size - 1);
}

__attribute__((noinline)) bool __shred_is_pool_data(const void *from) {
  return is_pool_data(from, 1);
}

// Pool data is about to be written there. errno is in the pool, but only until the exit.
static INLINE void receive(const char *to, size_t size, const char *where, const char *why) {
  if (!shred_owns(to) || (size > 1 && !shred_owns(to + size - 1)) ||
      (uintptr_t)to - (uintptr_t)top() < TOP_BYTES) {
    __shred_stop_at(where, why);
  }
  struct clean *local = clean_at(to);
  if (!local) return;
  local->size = 0;
  if (!on_stack(to)) ((struct label *)local->start)[-1].soiled = true;
}

void shred_receive(const void *to, size_t size) {
  if (to && size && is_protected()) receive(to, size, NULL, "input is read into ordinary memory");
}

int64_t shred_disclose(int64_t value) { return value; }

static __attribute__((noinline)) void check(const char *to, const char *from, size_t size,
                                            const char *where) {
  if (size && is_pool_data(from, size)) {
    receive(to, size, where, "pool data is copied to ordinary memory");
  }
}

// Most copies go to a block in the stack's own slot.
static INLINE bool stays_in_pool(const void *to) {
  return in_own_slot(to) && !on_stack(to) && !top()->has_clean_blocks;
}

__attribute__((always_inline)) void __shred_check_copy(const char *to, const char *from,
                                                       size_t size, const char *where) {
  if (!(stays_in_pool(to) && in_own_slot(to + size - 1)) && is_protected()) {
    check(to, from, size, where);
  }
}

// `from` is NULL for a value that was computed.
__attribute__((always_inline)) void __shred_check_value(const char *to, const char *from,
                                                        const char *where) {
  if (!stays_in_pool(to) && from && is_protected()) check(to, from, 1, where);
}

static bool is_mapped(uintptr_t address) {
  unsigned char resident;

  return !shred_syscall(SYS_mincore, address & -PAGE_BYTES, 1, (long)&resident, 0, 0, 0);
}

// Whether it can be taken for a pointer without asking the kernel.
static INLINE bool is_address(const void *value) {
  uintptr_t number = (uintptr_t)value;

  return in_own_slot(value) || number + SMALL_NUMBERS < 2 * SMALL_NUMBERS ||
         number - (uintptr_t)__ehdr_start <= (uintptr_t)(_end - __ehdr_start);
}

// A pointer may be to the end of an array.
static __attribute__((noinline)) bool is_disguised_data(const void *from, const void *value) {
  return is_pool_data(from, 1) && !shred_owns(value) && !is_mapped((uintptr_t)value) &&
         !is_mapped((uintptr_t)value - 1);
}

// An origin that is null unless the pointer is pool data in disguise, as a union can make it.
__attribute__((always_inline)) const void *__shred_unless_address(const void *from,
                                                                  const void *value) {
  return from && is_protected() && !is_address(value) && is_disguised_data(from, value) ? from
                                                                                        : NULL;
}

static __attribute__((noinline)) void check_pointer(const char *to, const char *from,
                                                    const void *value, const char *where) {
  if (__shred_unless_address(from, value)) check(to, from, 1, where);
}

__attribute__((always_inline)) void __shred_check_pointer(const char *to, const char *from,
                                                          const void *value, const char *where) {
  if (from && !in_own_slot(value) && !stays_in_pool(to)) check_pointer(to, from, value, where);
}

// top() stands for all pool data, so a loop that gathers bits asks only until it has met some.
__attribute__((always_inline)) const void *__shred_either(const void *first, const void *second) {
  if (!first || !second) return first ?: second;
  return first == top() || __shred_is_pool_data(first) ? top() : second;
}

// An origin that says the same after the local that it points into has gone.
const void *__shred_settle(const void *from, size_t size) {
  if (!from || !(on_stack(from) || top()->has_clean_blocks)) return from;
  return is_pool_data(from, size) ? top() : NULL;
}

__attribute__((always_inline)) const void **__shred_origin(int index) {
  return &top()->origins[index];
}
