// SPDX-License-Identifier: MIT
// Draws and shrinks images in fresh memory, with many page faults. The region is "parallel".
//
// In the manner of PARSEC's vips. Each frame is mapped and unmapped, and its smaller copies come
// from malloc(). No thread touches another's memory.
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "workload.h"

static long threads, frames = 32, side_bits = 9;

static const struct option_row options[] = {
    {"threads", &threads, 0, 256, "threads, or 0 for two on each core"},
    PIN_OPTION,
    {"frames", &frames, 1, 1 << 15, "frames in all"},
    {"side-bits", &side_bits, 1, 12, "a frame is 2^N pixels square, with 4 bytes to a pixel"},
    {0},
};

static atomic_long next_frame;
static uint64_t *checksums;

// Two gradients that interfere. Returns the sum of the pixels.
static uint32_t draw(uint32_t *pixels, int side, uint32_t random) {
  uint32_t across = random_next(&random), down = random_next(&random), sum = 0;

  for (int y = 0; y < side; y++) {
    for (int x = 0; x < side; x++) sum += *pixels++ = (x * across ^ y * down) >> 24;
  }
  return sum;
}

// Each pixel of the result is the sum of four.
static uint32_t *shrink(const uint32_t *pixels, int new_side) {
  uint32_t *smaller = malloc(sizeof *smaller * new_side * new_side), *next = smaller;

  REQUIRE(smaller);
  for (int y = 0; y < new_side; y++, pixels += 4 * new_side) {
    const uint32_t *below = pixels + 2 * new_side;

    for (int x = 0; x < 2 * new_side; x += 2) {
      *next++ = pixels[x] + pixels[x + 1] + below[x] + below[x + 1];
    }
  }
  return smaller;
}

// Shrinks the frame until one pixel is left, which must hold the sum of all that were drawn.
static uint64_t process(long frame) {
  int side = 1 << side_bits;
  size_t bytes = sizeof(uint32_t) * side * side;
  uint32_t *pixels = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  uint64_t checksum = 0;

  REQUIRE(pixels != MAP_FAILED);
  uint32_t sum = draw(pixels, side, random_stream(frame));
  uint32_t *level = shrink(pixels, side /= 2);
  REQUIRE(munmap(pixels, bytes) == 0);

  while (side > 1) {
    for (int i = 0; i < side; i++) checksum = checksum * 31 + level[i * side + i];

    uint32_t *smaller = shrink(level, side /= 2);
    free(level);
    level = smaller;
  }
  REQUIRE(*level == sum);
  free(level);
  return checksum + sum;
}

static void take_frames(int thread) {
  for (long frame; (frame = next_frame++) < frames;) checksums[frame] = process(frame);
}

int main(int argc, char **argv) {
  parse_options(argv, options);
  if (!threads) threads = 2 * core_count();
  uint64_t checksum = 0;

  REQUIRE(checksums = calloc(frames, sizeof *checksums));

  fork_join("parallel", threads, take_frames);

  for (long frame = 0; frame < frames; frame++) checksum = checksum * 31 + checksums[frame];
  printf("checksum %016" PRIx64 "\n", checksum);
  return 0;
}
