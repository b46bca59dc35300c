// SPDX-License-Identifier: MIT
// Compute kernel: LZ77 with hash chains on a block of text, and back. In the manner of bzip2.
#include <string.h>

#include "workload.h"

#define TEXT_BYTES (32 << 10)
#define BLOCK_BYTES 2048
#define HASHES 1024
#define MIN_MATCH 3
#define MAX_PROBES 8

struct token {
  uint16_t distance;  // 0 for a literal
  uint16_t length_or_byte;
};

struct state {
  uint8_t text[TEXT_BYTES], restored[BLOCK_BYTES];
  int16_t newest[HASHES], older[BLOCK_BYTES];
  struct token tokens[BLOCK_BYTES];
};

static void prepare(void *memory, uint32_t *random) {
  struct state *s = memory;

  // Words from a small vocabulary, whose letters follow from their numbers.
  for (int at = 0; at < TEXT_BYTES - 12; s->text[at++] = ' ') {
    uint32_t word = 1 + random_below(random, 1 + random_below(random, 300));
    for (int left = 2 + word % 8; left; left--) s->text[at++] = 'a' + random_next(&word) % 26;
  }
}

static struct token longest_match(struct state *s, const uint8_t *block, int at) {
  struct token best = {0, MIN_MATCH - 1};

  if (at + MIN_MATCH <= BLOCK_BYTES) {
    int hash = (block[at] * 961 + block[at + 1] * 31 + block[at + 2]) % HASHES;
    int from = s->older[at] = s->newest[hash];

    s->newest[hash] = at;
    for (int probe = 0; from >= 0 && probe < MAX_PROBES; probe++, from = s->older[from]) {
      int length = 0;
      while (at + length < BLOCK_BYTES && block[from + length] == block[at + length]) length++;
      if (length > best.length_or_byte) best = (struct token){at - from, length};
    }
  }
  return best.distance ? best : (struct token){0, block[at]};
}

static uint32_t step(void *memory, uint32_t *random) {
  struct state *s = memory;
  const uint8_t *block = s->text + random_below(random, TEXT_BYTES - BLOCK_BYTES);
  uint8_t *out = s->restored;
  int count = 0;

  memset(s->newest, -1, sizeof s->newest);
  for (int at = 0; at < BLOCK_BYTES; count++) {
    struct token token = s->tokens[count] = longest_match(s, block, at);
    at += token.distance ? token.length_or_byte : 1;
  }
  for (struct token *token = s->tokens; token < s->tokens + count; token++) {
    if (!token->distance) *out++ = token->length_or_byte;
    for (int i = 0; token->distance && i < token->length_or_byte; i++, out++) {
      *out = out[-token->distance];
    }
  }
  REQUIRE(memcmp(block, s->restored, BLOCK_BYTES) == 0);
  return count;
}

int main(int argc, char **argv) {
  return run_kernel(argv, &(struct kernel){sizeof(struct state), 200, prepare, step});
}
