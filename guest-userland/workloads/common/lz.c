// SPDX-License-Identifier: MIT
// A code below MATCH counts the literals that follow it. Any other is MATCH plus the length of a
// match, and two bytes of distance follow it.
#include "lz.h"

#include <string.h>

#include "workload.h"

#define MATCH 128
#define MAX_RUN (MATCH - 1)
#define MIN_MATCH 4
#define HASH_BITS 10

size_t lz_bound(size_t bytes) { return bytes + bytes / MAX_RUN + 1; }

static uint8_t *put_literals(uint8_t *out, const uint8_t *in, size_t count) {
  for (size_t run; count; count -= run, in += run) {
    run = *out++ = count < MAX_RUN ? count : MAX_RUN;
    out = mempcpy(out, in, run);
  }
  return out;
}

static uint32_t word_at(const uint8_t *bytes) {
  uint32_t word;

  memcpy(&word, bytes, sizeof word);
  return word;
}

size_t lz_pack(uint8_t *out, const uint8_t *in, size_t bytes) {
  uint16_t newest[1 << HASH_BITS] = {0};
  uint8_t *next = out;
  size_t coded = 0;

  for (size_t at = 1; at + MIN_MATCH <= bytes;) {
    uint16_t *slot = &newest[word_at(in + at) * 0x9e3779b1 >> (32 - HASH_BITS)];
    size_t from = *slot, length = MIN_MATCH;

    *slot = at;
    if (word_at(in + from) != word_at(in + at)) {
      at++;
      continue;
    }
    while (length < MAX_RUN && at + length < bytes && in[from + length] == in[at + length])
      length++;
    next = put_literals(next, in + coded, at - coded);
    *next++ = MATCH + length;
    *next++ = at - from;
    *next++ = (at - from) >> 8;
    coded = at += length;
  }
  return put_literals(next, in + coded, bytes - coded) - out;
}

size_t lz_unpack(uint8_t *out, size_t room, const uint8_t *in, size_t bytes) {
  size_t at = 0;

  for (const uint8_t *end = in + bytes; in < end;) {
    size_t code = *in++, length = code % MATCH;

    REQUIRE(length <= room - at && (code < MATCH ? length : 2) <= (size_t)(end - in));
    if (code < MATCH) {
      memcpy(out + at, in, length);
      at += length;
      in += length;
    } else {
      size_t distance = in[0] | in[1] << 8;

      REQUIRE(distance && distance <= at);
      for (in += 2; length--; at++) out[at] = out[at - distance];
    }
  }
  return at;
}
