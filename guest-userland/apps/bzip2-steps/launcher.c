// SPDX-License-Identifier: MIT
// bzip2's library compresses text, with its heap in a pool. A step is a block of 12 KiB.
#include <bzlib.h>

#include "../common/files.h"
#include "workload.h"

#define TEXT_BYTES (256 << 10)
// Below 10,000 bytes, bzip2 would sort with its fallback and not with its main algorithm.
#define BLOCK_BYTES (12 << 10)

struct state {
  bz_stream stream;
  char *text, packed[2 * BLOCK_BYTES];
};

static void prepare(void *memory, uint32_t *random) {
  struct state *state = memory;

  state->text = make_text(TEXT_BYTES);
  REQUIRE(BZ2_bzCompressInit(&state->stream, 1, 0, 0) == BZ_OK);
}

static uint32_t step(void *memory, uint32_t *random) {
  struct state *state = memory;
  bz_stream *stream = &state->stream;

  stream->next_in = state->text + random_below(random, TEXT_BYTES - BLOCK_BYTES);
  stream->avail_in = BLOCK_BYTES;
  stream->next_out = state->packed;
  stream->avail_out = sizeof state->packed;
  REQUIRE(BZ2_bzCompress(stream, BZ_FLUSH) == BZ_RUN_OK);
  return checksum(state->packed, stream->next_out - state->packed);
}

int main(int argc, char **argv) {
  return run_kernel(argv, &(struct kernel){sizeof(struct state), 50, prepare, step});
}
