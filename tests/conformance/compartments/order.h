// SPDX-License-Identifier: MIT
// What the cases have a probe do. The probe is a compartment: see inside/probe.c.
#ifndef CONFORMANCE_ORDER_H
#define CONFORMANCE_ORDER_H

#include <salus.h>

#define PROBE_STACKS 2
#define TOKEN 0x5ec2e7

// Its entry points. ANSWER returns 42, and OBEY takes a struct order.
enum { OBEY, ANSWER };

enum verb {
  READ,            // the byte at `at`
  WRITE,           // `value` to it
  EXECUTE,         // a plain call of `at`, with `next` as its argument
  FIND_PUBLIC,     // a function that returns 42, and is no entry point
  FIND_PRIVATE,    // 64 bytes, which start as code that returns 42
  FIND_STACK,      // a local variable
  CALL,            // has the probe whose layout is `at` obey `next`, with TOKEN as a note
  CALLER,          // salus_caller(at)
  NOTE,            // its first word
  RETURN_TO,       // tries salus_return(at), which gives `value`; then as CALLER
  SYSTEM_CALL,     // number `value`, with the six longs at `at` if that is set
  SIGNAL,          // kill(), with the same; returns `value`
  DISABLE,         // system call `value`
  LOAD,            // the image `next`, into the layout `at`
  DESTROY,         // with the result `value`
  WAIT,            // adds 1 to the atomic_int at `at`, and spins until that reaches `value`
  COUNT,           // adds `value` to a private counter, and returns that
  OVERFLOW,        // its stack
  LEAP,            // writes to the far end of a frame of `value` bytes
  IS_FOREIGN,      // `value` bytes from `at`
  SPREAD_AND_READ  // puts TOKEN in registers, and reads `at`
};

struct order {
  enum verb verb;
  const volatile void *at;
  long value;
  const void *next;
};

#define ORDER(...) (&(struct order){__VA_ARGS__})
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#endif
