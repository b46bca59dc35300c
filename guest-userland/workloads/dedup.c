// SPDX-License-Identifier: MIT
// A pipeline that cuts text into chunks and packs each distinct one. The region is "parallel".
//
// In the manner of PARSEC's dedup. Blocks from malloc() pass from thread to thread and outlive the
// one that made them, so under views the heaps must be shared.
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "lz.h"
#include "mac.h"
#include "queue.h"
#include "workload.h"

#define SEGMENT_BYTES (128 << 10)
#define PASSAGE_BYTES (8 << 10)
#define MAX_CHUNK_BYTES (32 << 10)
#define QUEUE_DEPTH 256
#define BUCKETS 4096
#define WORDS 256

// Thread i works in stage i % STAGES.
enum { PACK, MATCH, CUT, STAGES };

static long threads, size = 4 << 20, chunk_size = 512, repeats = 40;

static const struct option_row options[] = {
    {"threads", &threads, 0, 256, "threads, or 0 for two on each core; at least 3 are used"},
    PIN_OPTION,
    {"size", &size, 1, 64 << 20, "bytes of text"},
    {"chunk-size", &chunk_size, 64, 8 << 10, "bytes in an average chunk"},
    {"repeats", &repeats, 0, 100, "percentage of passages that repeat earlier text"},
    {0},
};

// A segment of the input, read in as if from a file. Its last user frees it.
struct buffer {
  atomic_int users;
  uint8_t text[];
};

struct chunk {
  struct chunk *next_in_segment, *next_in_bucket;
  // Valid until the chunk is packed, or found to be a repeat.
  struct buffer *buffer;
  const uint8_t *text;
  size_t bytes, packed_bytes;
  uint64_t fingerprint;
  // The first chunk with this text to reach the table. Only that one is packed.
  struct chunk *original;
  uint8_t *packed;
};

static struct bucket {
  pthread_mutex_t lock;
  struct chunk *first;
} table[BUCKETS];

static uint8_t *input;
static uint32_t gear[256];
static struct mac_key fingerprint_key;
static struct queue *to_match, *to_pack;
// The first chunk of each segment.
static struct chunk **archive;
static long segments;
static atomic_long next_segment;

static long at_most(long value, long limit) { return value < limit ? value : limit; }

// Words from a small vocabulary. The last may run over the end by up to one whole entry.
static void write_input(uint32_t *random) {
  uint8_t words[WORDS][16];

  for (size_t i = 0; i < sizeof words; i++) ((uint8_t *)words)[i] = 'a' + random_below(random, 26);
  REQUIRE(input = malloc(size + sizeof *words));
  for (long at = 0; at < size;) {
    long end = at_most(at + PASSAGE_BYTES, size);

    if (at > PASSAGE_BYTES && random_below(random, 100) < (uint32_t)repeats) {
      memcpy(input + at, input + random_below(random, at - PASSAGE_BYTES), end - at);
      at = end;
    }
    while (at < end) {
      uint32_t word = random_below(random, 1 + random_below(random, WORDS));

      memcpy(input + at, words[word], sizeof *words);
      at += 3 + word % 10;
      input[at++] = ' ';
    }
  }
}

static void drop(struct buffer *buffer) {
  if (!--buffer->users) free(buffer);
}

// A rolling hash of the last 32 bytes decides, so that repeated text is cut at the same places.
static size_t first_cut(const uint8_t *text, size_t bytes) {
  size_t least = chunk_size / 4, most = at_most(bytes, MAX_CHUNK_BYTES);
  uint32_t hash = 0, threshold = UINT32_MAX / (chunk_size - least);

  for (size_t at = 0; at < most; at++) {
    hash = 2 * hash + gear[text[at]];
    if (hash < threshold && at >= least) return at;
  }
  return most;
}

static void cut_segment(long segment) {
  size_t bytes = at_most(size - segment * SEGMENT_BYTES, SEGMENT_BYTES);
  struct buffer *buffer = malloc(sizeof *buffer + bytes);
  struct chunk **link = &archive[segment];

  REQUIRE(buffer);
  buffer->users = 1;
  memcpy(buffer->text, input + segment * SEGMENT_BYTES, bytes);
  for (size_t at = 0, length; at < bytes; at += length) {
    struct chunk *chunk = *link = malloc(sizeof *chunk);

    REQUIRE(chunk);
    length = first_cut(buffer->text + at, bytes - at);
    *chunk = (struct chunk){.buffer = buffer, .text = buffer->text + at, .bytes = length};
    link = &chunk->next_in_segment;
    buffer->users++;
    queue_put(to_match, chunk);
  }
  drop(buffer);
}

static void match(struct chunk *chunk) {
  chunk->fingerprint = mac(&fingerprint_key, chunk->text, chunk->bytes);
  struct bucket *bucket = &table[chunk->fingerprint % BUCKETS];
  struct chunk **link = &bucket->first;

  pthread_mutex_lock(&bucket->lock);
  while (*link && (*link)->fingerprint != chunk->fingerprint) link = &(*link)->next_in_bucket;
  if (!*link) *link = chunk;
  chunk->original = *link;
  pthread_mutex_unlock(&bucket->lock);

  if (chunk->original == chunk) {
    queue_put(to_pack, chunk);
  } else {
    drop(chunk->buffer);
  }
}

static void pack(struct chunk *chunk) {
  uint8_t *room = malloc(lz_bound(chunk->bytes));

  REQUIRE(room);
  chunk->packed_bytes = lz_pack(room, chunk->text, chunk->bytes);
  REQUIRE(chunk->packed = realloc(room, chunk->packed_bytes));
  drop(chunk->buffer);
}

static void run_stage(int thread) {
  switch (thread % STAGES) {
    case CUT:
      for (long segment; (segment = next_segment++) < segments;) cut_segment(segment);
      queue_close(to_match);
      break;
    case MATCH:
      for (struct chunk *chunk; (chunk = queue_take(to_match));) match(chunk);
      queue_close(to_pack);
      break;
    case PACK:
      for (struct chunk *chunk; (chunk = queue_take(to_pack));) pack(chunk);
      break;
  }
}

static struct queue *queue_after(int stage) {
  int producers = (threads - stage + STAGES - 1) / STAGES;

  return queue_init(malloc(queue_bytes(QUEUE_DEPTH)), QUEUE_DEPTH, producers);
}

static void check_archive(void) {
  static uint8_t restored[MAX_CHUNK_BYTES];
  size_t at = 0, chunks = 0, packed_bytes = 0;
  uint64_t checksum = 0;

  for (long segment = 0; segment < segments; segment++) {
    for (struct chunk *chunk = archive[segment]; chunk; chunk = chunk->next_in_segment, chunks++) {
      const struct chunk *original = chunk->original;
      size_t bytes = lz_unpack(restored, sizeof restored, original->packed, original->packed_bytes);

      REQUIRE(bytes <= size - at && memcmp(restored, input + at, bytes) == 0);
      at += bytes;
      packed_bytes += chunk->packed_bytes;
      checksum = checksum * 31 + chunk->fingerprint;
    }
  }
  REQUIRE(at == (size_t)size);
  printf("%zu chunks, packed into %zu bytes\n", chunks, packed_bytes);
  printf("checksum %016" PRIx64 "\n", checksum);
}

int main(int argc, char **argv) {
  parse_options(argv, options);
  if (!threads) threads = 2 * core_count();
  if (threads < STAGES) threads = STAGES;
  uint32_t random = random_stream(0);

  write_input(&random);
  for (int i = 0; i < 256; i++) gear[i] = random_next(&random);
  mac_make_key(&fingerprint_key, 1);
  for (int i = 0; i < BUCKETS; i++) pthread_mutex_init(&table[i].lock, NULL);
  segments = (size + SEGMENT_BYTES - 1) / SEGMENT_BYTES;
  REQUIRE(archive = calloc(segments, sizeof *archive));
  to_match = queue_after(CUT);
  to_pack = queue_after(MATCH);

  fork_join("parallel", threads, run_stage);

  check_archive();
  return 0;
}
