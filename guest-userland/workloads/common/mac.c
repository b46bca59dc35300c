// SPDX-License-Identifier: MIT
#include "mac.h"

#include <string.h>

#include "workload.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "words are read as they lie in memory");

struct state {
  uint64_t v0, v1, v2, v3;
};

static inline uint64_t rotate(uint64_t word, int bits) {
  return word << bits | word >> (64 - bits);
}

static inline __attribute__((always_inline)) void sip_round(struct state *s) {
  s->v0 += s->v1;
  s->v2 += s->v3;
  s->v1 = rotate(s->v1, 13) ^ s->v0;
  s->v3 = rotate(s->v3, 16) ^ s->v2;
  s->v0 = rotate(s->v0, 32) + s->v3;
  s->v2 += s->v1;
  s->v1 = rotate(s->v1, 17) ^ s->v2;
  s->v3 = rotate(s->v3, 21) ^ s->v0;
  s->v2 = rotate(s->v2, 32);
}

static inline __attribute__((always_inline)) void absorb(struct state *s, uint64_t word) {
  s->v3 ^= word;
  sip_round(s);
  sip_round(s);
  s->v0 ^= word;
}

uint64_t mac(const struct mac_key *key, const void *message, size_t bytes) {
  struct state s = {key->low ^ 0x736f6d6570736575, key->high ^ 0x646f72616e646f6d,
                    key->low ^ 0x6c7967656e657261, key->high ^ 0x7465646279746573};
  const uint8_t *next = message;
  uint64_t word, last = (uint64_t)bytes << 56;

  for (; bytes >= sizeof word; bytes -= sizeof word, next += sizeof word) {
    memcpy(&word, next, sizeof word);
    absorb(&s, word);
  }
  while (bytes--) last |= (uint64_t)next[bytes] << 8 * bytes;
  absorb(&s, last);

  s.v2 ^= 0xff;
  for (int i = 0; i < 4; i++) sip_round(&s);
  return s.v0 ^ s.v1 ^ s.v2 ^ s.v3;
}

void mac_make_key(struct mac_key *key, int stream) {
  uint32_t random = random_stream(stream);

  for (size_t i = 0; i < sizeof *key; i++) ((volatile uint8_t *)key)[i] = random_next(&random);
  explicit_bzero(&random, sizeof random);
}

// Appendix A of "SipHash: a fast short-input PRF".
void mac_self_test(void) {
  const struct mac_key key = {0x0706050403020100, 0x0f0e0d0c0b0a0908};
  const uint8_t message[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14};

  REQUIRE(mac(&key, message, sizeof message) == 0xa129ca6149be45e5);
}
