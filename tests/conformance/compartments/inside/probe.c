// SPDX-License-Identifier: MIT
// A compartment that does whatever it is told, as one that has been taken over would.
#include "../../machine.h"
#include "../order.h"

#define SALUS_STACKS PROBE_STACKS
#include <salus_compartment.h>
#include <sys/syscall.h>

static uint32_t secret[16] = RETURN_42;
static atomic_long counter;

static long answer(void *unused) { return 42; }

static long overflow(long depth) {
  volatile char frame[512];

  frame[0] = depth;
  return depth < 0 ? 0 : overflow(depth + 1) + frame[0];
}

static __attribute__((noinline)) long leap(long bytes) {
  volatile char frame[bytes];

  return frame[0] = 1;
}

static long wait_for(atomic_int *flag, int value) {
  ++*flag;
  while (*flag < value) salus_syscall(SYS_sched_yield, 0, 0, 0, 0, 0, 0);
  return 0;
}

static long system_call(long number, const long *a) {
  static const long none[6];

  if (!a) a = none;
  return salus_syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

static long spread_and_read(const volatile char *at) {
#ifdef __arm__
  __asm__ volatile("mov r4, %0; mov r8, %0; mov ip, %0" : : "r"(TOKEN) : "r4", "r8", "ip");
#elif defined(__x86_64__)
  __asm__ volatile("mov %0, %%r9; mov %0, %%r12; mov %0, %%rbx"
                   :
                   : "i"(TOKEN)
                   : "r9", "r12", "rbx");
#endif
  return *at;
}

static long obey(void *argument) {
  struct order *order = argument;
  void *at = (void *)order->at, *next = (void *)order->next;
  union {
    struct salus_note note;
    long word;
  } local = {.word = TOKEN};

  switch (order->verb) {
    case READ: return *(volatile unsigned char *)at;
    case WRITE: return *(volatile unsigned char *)at = order->value;
    // No tail call, so that the return comes back here.
    case EXECUTE: return order->value = ((salus_function *)at)(next);
    case FIND_PUBLIC: return (long)answer;
    case FIND_PRIVATE: return (long)secret;
    case FIND_STACK: return (long)__builtin_frame_address(0);
    case CALL: return salus_call(at, OBEY, next, &local.note);
    case CALLER: return salus_caller(at);
    case NOTE: local.word = 0; return salus_note(&local.note) ?: local.word;
    case RETURN_TO: order->value = salus_return(at, 0); return salus_caller(NULL);
    case SYSTEM_CALL: return system_call(order->value, at);
    case SIGNAL: return system_call(SYS_kill, at) ?: order->value;
    case DISABLE: return salus_syscall_disable(order->value);
    case LOAD: return salus_load(next, at);
    case DESTROY: return salus_destroy(order->value);
    case WAIT: return wait_for(at, order->value);
    case COUNT: return counter += order->value;
    case OVERFLOW: return overflow(0);
    case LEAP: return leap(order->value);
    case IS_FOREIGN: return salus_is_foreign(at, order->value);
    case SPREAD_AND_READ: return spread_and_read(at);
  }
  return -1;
}

SALUS_ENTRIES([OBEY] = obey, [ANSWER] = answer);
