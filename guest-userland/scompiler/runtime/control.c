// SPDX-License-Identifier: MIT
// How a shred starts, returns from a function, and ends.
#include "top.h"

extern const char __start_shred_text[] __attribute__((visibility("hidden")));
extern const char __stop_shred_text[] __attribute__((visibility("hidden")));

// In arch/NAME/shred_gate.S.
__attribute__((visibility("hidden"))) _Noreturn void __shred_leave(int64_t result);

static _Noreturn void leave(enum ending ending, int value) {
  __shred_leave((int64_t)ending << 32 | (uint32_t)value);
}

__attribute__((always_inline)) void __shred_begin(int error, int pool) {
  top()->error = error;
  top()->pool = pool;
  // Under "none", all pools share the stacks.
  if (!is_protected()) {
    top()->heap = NULL;
  } else if (!top()->heap) {
    shred_join_pool();
  }
  top()->asked = 0;
  top()->clean = NULL;
  top()->gap_end = 0;
  top()->reach = is_protected() ? SHREDS_BOUND_SLOT_BYTES - STACK_BYTES : UINTPTR_MAX;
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
#ifdef __arm__
#define CALL_BYTES 4

static INLINE bool is_call_of(uintptr_t call, uintptr_t function) {
  uint32_t word = *(const uint32_t *)call;

  return (word & 0x0f000000) == 0x0b000000 && call + 8 + ((int32_t)(word << 8) >> 6) == function;
}
#elif defined(__x86_64__)
#define CALL_BYTES 5

static INLINE bool is_call_of(uintptr_t call, uintptr_t function) {
  const struct __attribute__((packed)) {
    uint8_t opcode;
    int32_t distance;
  } *code = (const void *)call;

  return code->opcode == 0xe8 && call + CALL_BYTES + code->distance == function;
}
#else
#error "This code has not been ported to this architecture"
#endif

// `record` is the frame pointer, which the epilogue is about to take the stack pointer from. It is
// on the stack, since each callee that could have changed it has checked the one that it restored.
void __shred_check_return(const uintptr_t *record, const void *function, const char *where) {
  const volatile uintptr_t *saved = record;
  uintptr_t frame = saved[0], call = saved[1] - CALL_BYTES;
  uintptr_t start = (uintptr_t)__start_shred_text, bytes = __stop_shred_text - __start_shred_text;
  // One branch for both.
  bool is_astray = ((frame ^ (uintptr_t)record) >= STACK_BYTES) | (call - start >= bytes);

  if (is_astray || !is_call_of(call, (uintptr_t)function)) __shred_bad_return(where);
}
