// SPDX-License-Identifier: MIT
// Copies that only the runtime can judge. Each stops at its own line, and its twin finishes.
#include <stdarg.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "expect.h"

static _Alignas(8) char ordinary[256];
static int input;

// Pool data, or the same bytes in ordinary memory. The compiler cannot tell which.
static void *source(bool bad) {
  static _Alignas(8) char public[32];
  char *bytes = opaque(bad ? spool_alloc(32) : public);
  for (int i = 0; i < 32; i++) bytes[i] = 0xd1 + i;
  return bytes;
}

#define LEAK(name, ...)        \
  static void name(bool bad) { \
    shred_enter(1);            \
    __VA_ARGS__;               \
    shred_exit();              \
  }

struct fields {
  unsigned low : 3, middle : 20;
};

union pun {
  char bytes[sizeof(void *)];
  void *pointer;
};

struct wide {
  char bytes[80];
};

static void store_wide(struct wide wide) { ordinary[0] = wide.bytes[70]; }

static void store_variadic(int count, ...) {
  va_list rest;
  va_start(rest, count);
  while (count--) ordinary[count] = va_arg(rest, int);
  va_end(rest);
}

static void format(const char *text, ...) {
  va_list rest;
  va_start(rest, text);
  vsprintf(ordinary, text, rest);
  va_end(rest);
}

__attribute__((noinline)) static void reply(size_t size) {
  char text[8] = "pong";
  memcpy(ordinary, text, size);
}

__attribute__((const, noinline)) static int same(int value) { return value; }

static void *target(bool bad) { return opaque(bad ? ordinary : spool_alloc(16)); }

LEAK(bit_field, *(int *)ordinary = ((struct fields *)source(bad))->middle)
LEAK(shifted, ordinary[0] = *(unsigned *)source(bad) >> 8)
LEAK(pointer_member, *(void **)ordinary = ((union pun *)source(bad))->pointer)
LEAK(atomic_result, *(int *)ordinary = __atomic_fetch_add((int *)source(bad), 0, __ATOMIC_RELAXED))
LEAK(atomic_or, __atomic_fetch_or((int *)ordinary, *(int *)source(bad), __ATOMIC_RELAXED))
LEAK(through_a_const_function, *(int *)ordinary = same(*(int *)source(bad)))
LEAK(through_errno, errno = *(int *)source(bad))
LEAK(by_value, struct wide wide; memcpy(wide.bytes + 60, source(bad), 20); store_wide(wide))
LEAK(variadic, store_variadic(2, 1, *(char *)source(bad)))
LEAK(by_character, sprintf(opaque(ordinary), "%d%c", 1, *(char *)source(bad)))
LEAK(by_character_in_a_wrapper, format("%c", *(char *)source(bad)))
LEAK(over_read, reply(bad ? 64 : 8))
LEAK(by_read, read(input, target(bad), 4))
LEAK(by_readv, readv(input, &(struct iovec){target(bad), 4}, 1))
LEAK(by_recvmsg,
     recvmsg(input, &(struct msghdr){.msg_iov = &(struct iovec){target(bad), 4}, .msg_iovlen = 1},
             0))
LEAK(by_fgets, fgets(target(bad), 4, fdopen(input, "r")))
LEAK(by_getc, *(char *)target(bad) = getc(fdopen(input, "r")))

// The loop's check is made before it, for all its turns.
__attribute__((noinline)) static void copy_bytes(char *to, const char *from, int count) {
  for (int i = 0; i < count; i++) to[i] = from[i];
}

__attribute__((noinline)) static void copy_backwards(char *to, const char *from, int count) {
  while (count-- > 0) to[count] = from[count];
}

__attribute__((noinline)) static char gather(const char *table, int count, int wanted) {
  char found = 0;
  for (int i = 0; i < count; i++) found |= table[i] & -(i == wanted);
  return found;
}

__attribute__((noinline)) static void blend(char *to, const char *from, char mask) {
  *to = (*to & ~mask) | (*from & mask);
}

// On a second call, the clean local takes the place of one that was open to pool data.
__attribute__((noinline)) static void relay(const char *from, char *to) {
  char buffer[16];
  copy_bytes(opaque(buffer), from, 8);
  copy_bytes(buffer, from, 8);
  copy_bytes(to, buffer, 8);
}

__attribute__((noinline)) static char barrier(char value) {
  volatile char kept = value;
  return kept;
}

LEAK(in_a_loop, copy_bytes(target(bad), source(true), 16))
LEAK(in_a_falling_loop, copy_backwards(target(bad), source(true), 16))
LEAK(gathered, ordinary[0] = gather(source(bad), 16, 3))
LEAK(blended, blend(opaque(ordinary), source(bad), -1))
LEAK(through_a_reused_place, relay(source(true), target(false));
     relay(source(bad), opaque(ordinary)))
LEAK(through_a_volatile, ordinary[0] = barrier(*(char *)source(bad)))

// The local lies just past the variable arguments on the stack, and must not be taken for one.
__attribute__((noinline)) static void format_into_local(const char *key) {
  char text[8];
  snprintf(text, sizeof text, "%.4s%d%f%f%f%f%f%f%f%f", key, 1, 1., 1., 1., 1., 1., 1., 1., 1.);
  memcpy(ordinary, text, sizeof text);
}

__attribute__((noinline)) static void format_from_local(const char *key) {
  char text[4];
  memcpy(text, key, sizeof text);
  sprintf(opaque(ordinary), "%.4s%d%f%f%f%f%f%f%f%f", (char *)opaque(text), 1, 1., 1., 1., 1., 1.,
          1., 1., 1.);
}

// The last argument is still one of them, whatever gaps and registers the others take.
static void store_last(int count, ...) {
  va_list rest;
  va_start(rest, count);
  while (count--) {
    va_arg(rest, int);
    va_arg(rest, double);
    va_arg(rest, struct wide);
    va_arg(rest, long long);
    va_arg(rest, long double);
    va_arg(rest, _Complex double);
  }
  ordinary[0] = va_arg(rest, int);
  va_end(rest);
}

#define MIXED 1, 1., (struct wide){0}, 1LL, 1.L, (_Complex double)1

LEAK(into_a_local_past_the_arguments, format_into_local(source(bad)))
LEAK(from_a_local_past_the_arguments, format_from_local(source(bad)))
LEAK(last_of_many, store_last(4, MIXED, MIXED, MIXED, MIXED, *(char *)source(bad)))

static char first_of(const char *bytes) { return *bytes; }

// Each array has ended by the time that its byte is stored, and another has taken its place.
__attribute__((noinline)) static void outlive_array(const char *key, size_t size) {
  char kept = 0;
  for (int turn = 0; turn < 2; turn++) {
    char array[size];
    memcpy(array, turn ? ordinary : key, size);
    ordinary[0] = kept;
    kept = first_of(array);
  }
  ordinary[0] = kept;
}

LEAK(from_an_ended_array, outlive_array(source(bad), 8))

static void store_pointer(int unused, ...) {
  va_list rest;
  va_start(rest, unused);
  *(void **)ordinary = va_arg(rest, void *);
  va_end(rest);
}

LEAK(variadic_pointer, union pun *pun = source(true); if (!bad) pun->pointer = ordinary;
     store_pointer(0, pun->pointer))

LEAK(through_a_pointer_to_errno, *(int *)ordinary = *(int *)opaque(bad ? source(true) : &errno))

__attribute__((noinline)) static void mix(struct wide *state, const char *key) {
  for (size_t i = 0; i < sizeof state->bytes; i++) state->bytes[i] = key[i % 16];
  for (size_t i = 0; i < sizeof state->bytes; i++) state->bytes[i] ^= key[16 + i % 8];
}

// The result must get only what is exported, and never the state on its way there.
__attribute__((noinline)) static struct wide sign(const char *key) {
  struct wide state, result;
  mix(&state, key);
  shred_export(&result, &state, sizeof result);
  return result;
}

LEAK(unless_exported, struct wide signature = sign(spool_alloc(32));
     memcpy(ordinary, bad ? source(true) : opaque(&signature), 32))

static void through_a_later_shred(bool bad) {
  char kept[16];
  shred_enter(1);
  memcpy(kept, source(bad), sizeof kept);
  shred_exit();
  shred_enter(1);
  memcpy(ordinary, kept, sizeof kept);
  shred_exit();
}

__attribute__((noinline)) static void leave_behind(const char *key) {
  char copies[256];
  for (int i = 0; i < 256; i += 32) memcpy(copies + i, key, 32);
  opaque(copies);
  write(-1, copies, sizeof copies);
}

__attribute__((noinline)) static void answer(void) {
  struct {
    char status;
    long long when;
    char text[200];
  } partly;
  partly.status = 1;
  partly.when = 2;
  memcpy(ordinary, &partly, sizeof partly);
}

static void stale_bytes_are_zeros(void) {
  shred_enter(1);
  leave_behind(source(true));
  answer();
  shred_exit();
  for (size_t i = 9; i < sizeof ordinary; i++) EXPECT(!ordinary[i]);
}

int main(void) {
  void (*const leaks[])(bool) = {bit_field,
                                 shifted,
                                 pointer_member,
                                 atomic_result,
                                 atomic_or,
                                 through_errno,
                                 by_value,
                                 variadic,
                                 by_character,
                                 by_character_in_a_wrapper,
                                 over_read,
                                 by_read,
                                 by_readv,
                                 by_recvmsg,
                                 by_fgets,
                                 by_getc,
                                 through_a_later_shred,
                                 through_a_const_function,
                                 in_a_loop,
                                 in_a_falling_loop,
                                 gathered,
                                 blended,
                                 through_a_reused_place,
                                 through_a_volatile,
                                 into_a_local_past_the_arguments,
                                 from_a_local_past_the_arguments,
                                 last_of_many,
                                 from_an_ended_array,
                                 variadic_pointer,
                                 through_a_pointer_to_errno,
                                 unless_exported};
  int ends[2];

  EXPECT(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends) && write(ends[1], ordinary, 200) == 200);
  input = ends[0];
  for (size_t i = 0; i < sizeof leaks / sizeof *leaks; i++) {
    char name[16];
    sprintf(name, "leak %zu", i);
    expect_stop(leaks[i], name, SIGILL, "leaks.c:");
  }
  stale_bytes_are_zeros();
  puts("done");
}
