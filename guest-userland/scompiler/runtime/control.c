// SPDX-License-Identifier: MIT
// How a shred starts, returns from a function, and ends.
#include "top.h"

extern const char __start_shred_text[] __attribute__((visibility("hidden")));
extern const char __stop_shred_text[] __attribute__((visibility("hidden")));

// In gate-*.S.
__attribute__((visibility("hidden"))) _Noreturn void __shred_leave(int64_t result);

static _Noreturn void leave(enum ending ending, int value) {
  __shred_leave((int64_t)ending << 32 | (uint32_t)value);
}

__attribute__((always_inline)) void __shred_begin(int error, int pool) {
  top()->error = error;
  top()->pool = pool;
  // Under "none", all pools share the stacks.
  if (!is_protected()) top()->heap = NULL;
  top()->asked = 0;
  top()->clean = NULL;
  top()->has_clean_blocks = false;
}

__attribute__((always_inline)) void __shred_note_place(const char *where) { top()->place = where; }

_Noreturn void __shred_end(void) { leave(RETURNED, top()->error); }

int *__errno_location(void) { return &top()->error; }

// The gate's caller does these, once the pool is closed.
_Noreturn void exit(int status) { leave(CALLED_EXIT, status & 0xff); }
_Noreturn void _exit(int status) { leave(CALLED_EXIT_AT_ONCE, status & 0xff); }
_Noreturn void _Exit(int status) { leave(CALLED_EXIT_AT_ONCE, status & 0xff); }
_Noreturn void abort(void) { leave(CALLED_ABORT, 0); }

static void say(const char *text) {
  size_t length = 0;

  while (text[length]) length++;
  shred_syscall(SYS_write, 2, (long)text, length, 0, 0, 0);
}

// A trap needs nothing of a stack that may be corrupt. The driver scrubs the registers.
__attribute__((cold, noinline)) _Noreturn void __shred_stop_at(const char *where, const char *why) {
  say(where ?: top()->place);
  say(": shred stopped: ");
  say(why);
  say("\n");
  __builtin_trap();
}

_Noreturn void shred_stop(const char *why) { __shred_stop_at(NULL, why); }

__attribute__((cold, noinline)) _Noreturn void __shred_bad_call(const char *where) {
  __shred_stop_at(where,
                  "a call through a pointer to code outside the shred. If it is meant, "
                  "mark the function SHRED_CALLABLE");
}

__attribute__((cold, noinline)) _Noreturn void __shred_bad_jump(const char *where) {
  __shred_stop_at(where, "a jump through a pointer to no label of this function");
}

__attribute__((cold, noinline)) _Noreturn void __shred_bad_return(const char *where) {
  __shred_stop_at(where ?: "libc",
                  "the return address follows no call of this function in a shred");
}

// Every call in a shred is direct, so a true return address follows one that names the function.
static INLINE bool follows_call(uintptr_t address, uintptr_t function) {
#ifdef __arm__
  uint32_t bl = 0x0b000000 | ((function - address - 4) >> 2 & 0xffffff);

  return !(address & 3) && (((const uint32_t *)address)[-1] & 0x0fffffff) == bl;
#else
  const struct __attribute__((packed)) {
    uint8_t opcode;
    int32_t distance;
  } *call = (const void *)(address - 5);

  return call->opcode == 0xe8 && address + call->distance == function;
#endif
}

// `record` is the frame pointer, which the epilogue is about to take the stack pointer from.
bool __shred_returns_rightly(const volatile uintptr_t *record, const void *function) {
  if (!on_stack((const void *)record) || !on_stack((const void *)record[0])) return false;

  // The section starts with a gate, so nothing returns to its first bytes.
  uintptr_t address = record[1], first = (uintptr_t)__start_shred_text + 8;
  return address - first < (uintptr_t)__stop_shred_text - first &&
         follows_call(address, (uintptr_t)function);
}
