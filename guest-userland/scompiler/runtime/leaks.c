// SPDX-License-Identifier: MIT
// The check of a copy whose ends the compiler could not place.
#include "places.h"

#define PAGE_BYTES 4096
// Small numbers, and those just below zero, are often kept in pointers.
#define SMALL_NUMBERS 0x10000

extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char _end[] __attribute__((visibility("hidden")));

// errno is in the pool, but only until the exit.
static INLINE bool can_hold_pool_data(const char *to, size_t size) {
  return shred_owns(to) && (size <= 1 || shred_owns(to + size - 1)) &&
         (uintptr_t)to - (uintptr_t)top() >= TOP_BYTES;
}

// Pool data is about to be written there.
static INLINE void soil(const char *to) {
  struct clean *local = clean_at(to);

  if (!local) return;
  local->size = 0;
  if (!on_stack(to)) ((struct label *)local->start)[-1].soiled = true;
}

void shred_receive(const void *to, size_t size) {
  if (!to || !size || !is_protected()) return;
  if (!can_hold_pool_data(to, size)) shred_stop("input is read into ordinary memory");
  soil(to);
}

static __attribute__((cold, noinline)) _Noreturn void stop_copy(const char *from,
                                                                const char *where) {
  struct clean *local = from == POOL_DATA ? NULL : clean_at(from);

  __shred_stop_at(where, local && is_in_doubt(local)
                             ? "a local that another thread of the pool could have written is "
                               "copied to ordinary memory. If it may be seen, use shred_export()"
                             : "pool data is copied to ordinary memory");
}

int64_t shred_disclose(int64_t value) { return value; }

SLOW_PATH __attribute__((cold)) void __shred_check(const char *to, const char *from, size_t size,
                                                   const char *where) {
  if (!size || !is_protected() || !is_pool_data(from, size)) return;
  if (!can_hold_pool_data(to, size)) stop_copy(from, where);
  soil(to);
}

__attribute__((always_inline)) void __shred_check_copy(const char *to, const char *from,
                                                       size_t size, const char *where) {
  if (!is_plainly_open(to, to + size - 1)) __shred_check(to, from, size, where);
}

// `from` is NULL for a value that was computed.
__attribute__((always_inline)) void __shred_check_value(bool stays, const char *to,
                                                        const char *from, const char *where) {
  if (!stays && from) __shred_check(to, from, 1, where);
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

SLOW_PATH __attribute__((cold)) void __shred_check_disguise(const char *to, const char *from,
                                                            const void *value, const char *where) {
  if (__shred_unless_address(from, value)) __shred_check(to, from, 1, where);
}

__attribute__((always_inline)) void __shred_check_pointer(bool stays, const char *to,
                                                          const char *from, const void *value,
                                                          const char *where) {
  if (!stays && from && !in_own_slot(value)) __shred_check_disguise(to, from, value, where);
}
