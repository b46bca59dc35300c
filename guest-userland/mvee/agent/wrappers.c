// SPDX-License-Identifier: MIT
// The C library's bursts of accesses, each as one rendezvous for a piece and not one for a word.
#include <dlfcn.h>

#include "agent.h"

// A search takes this much at first, since most strings are short.
#define FIRST_LOOK MAX_OPERAND

struct libc libc;

// Another library's constructor may call a wrapper before ours has run.
static __attribute__((noinline, cold)) void find_libc(void) {
#define FIND(name) libc.name = dlsym(RTLD_NEXT, #name)
  FIND(memmove), FIND(memset), FIND(memchr), FIND(memcmp), FIND(strcmp), FIND(strlen);
}

#define LIBC(name) (libc.name ?: (find_libc(), libc.name))

static __attribute__((constructor)) void greet_monitor(void) {
  find_libc();
  ask_monitor(AGENT_HELLO, (uint64_t)&mvee_setup, (uint64_t)patched_open, (uint64_t)patched_close,
              (uint64_t)patched_call, 0);
}

static inline bool ours(const void *pointer) {
  return __builtin_expect(is_shared((uint64_t)pointer), 0) && mvee_setup.takes_accesses;
}

static inline size_t piece(const void *pointer, size_t bytes) {
  return ours(pointer) ? piece_at((uint64_t)pointer, bytes) : bytes;
}

static __attribute__((aligned(64))) uint8_t copies[2][PIECE];

// One piece where the program can read it.
static const uint8_t *readable(const void *pointer, size_t bytes, int copy) {
  if (!ours(pointer)) return pointer;
  agent_read(copies[copy], pointer, bytes);
  return copies[copy];
}

static void move_piece(void *to, const void *from, size_t bytes) {
  if (ours(to)) {
    agent_write(to, readable(from, bytes, 0), bytes);
  } else {
    agent_read(to, from, bytes);
  }
}

EXPORTED void *memmove(void *to, const void *from, size_t bytes) {
  if (!ours(to) && !ours(from)) return LIBC(memmove)(to, from, bytes);

  if ((size_t)(to - from) >= bytes) {
    for (size_t at = 0, part; at < bytes; at += part) {
      part = piece(to + at, piece(from + at, bytes - at));
      move_piece(to + at, from + at, part);
    }
    return to;
  }
  for (size_t part; bytes; bytes -= part) {
    part = (uint64_t)(to + bytes - 1) % PIECE + 1;
    if (part > bytes) part = bytes;
    move_piece(to + bytes - part, from + bytes - part, part);
  }
  return to;
}

EXPORTED void *memcpy(void *, const void *, size_t) __attribute__((alias("memmove")));

EXPORTED void *memset(void *to, int byte, size_t bytes) {
  if (!ours(to)) return LIBC(memset)(to, byte, bytes);

  libc.memset(copies[0], byte, bytes < PIECE ? bytes : PIECE);
  for (size_t at = 0, part; at < bytes; at += part) {
    part = piece(to + at, bytes - at);
    agent_write(to + at, copies[0], part);
  }
  return to;
}

// Never crosses a page, for the next one may not exist.
static size_t look(const void *pointer, size_t seen, size_t left) {
  const size_t wanted = seen + FIRST_LOOK;

  return piece_at((uint64_t)pointer + seen, wanted < left ? wanted : left);
}

EXPORTED void *memchr(const void *in, int byte, size_t bytes) {
  if (!ours(in)) return LIBC(memchr)(in, byte, bytes);

  for (size_t at = 0, part; at < bytes; at += part) {
    part = look(in, at, bytes - at);
    const uint8_t *copy = readable(in + at, part, 0), *found = libc.memchr(copy, byte, part);

    if (found) return (void *)in + at + (found - copy);
  }
  return NULL;
}

EXPORTED size_t strlen(const char *text) {
  return ours(text) ? (size_t)((char *)memchr(text, 0, SIZE_MAX) - text) : LIBC(strlen)(text);
}

static int compare(const void *a, const void *b, size_t bytes, bool strings) {
  for (size_t at = 0, part; at < bytes; at += part) {
    part = look(a, at, look(b, at, bytes - at));
    const uint8_t *left = readable(a + at, part, 0), *right = readable(b + at, part, 1);
    const uint8_t *end = strings ? libc.memchr(left, 0, part) : NULL;
    const int order = libc.memcmp(left, right, end ? (size_t)(end - left) + 1 : part);

    if (order || end) return order;
  }
  return 0;
}

EXPORTED int memcmp(const void *a, const void *b, size_t bytes) {
  return ours(a) || ours(b) ? compare(a, b, bytes, false) : LIBC(memcmp)(a, b, bytes);
}

// Clang calls this where only equality matters.
EXPORTED int bcmp(const void *, const void *, size_t) __attribute__((alias("memcmp")));

EXPORTED int strcmp(const char *a, const char *b) {
  return ours(a) || ours(b) ? compare(a, b, SIZE_MAX, true) : LIBC(strcmp)(a, b);
}
