// SPDX-License-Identifier: MIT
// Decompresses a file with zlib, in a compartment and without (the Salus paper's Figure 3).
//
// As there, a run is a whole process, which reads 32 KiB at a time and writes to /dev/null. The
// regions "plain" and "compartment" each add up --runs of them, which take turns. Both run the same
// image, which "plain" does not isolate. In "unsplit", zlib is part of the program and uses glibc.
#include <fcntl.h>
#include <pinfold/baseline.h>
#include <salus.h>
#include <spawn.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "inside/inflater.h"
#include "workload.h"

#define PACKED "/tmp/input.gz"
#define BUFFER_BYTES (32 << 10)

enum { RANDOM, LETTERS };

SALUS_IMAGE(inflater, "inside/inflater.c");

static long size = 1 << 20, runs = 3, content = RANDOM, unsplit;
static const struct option_row options[] = {
    {"size", &size, 1, 64 << 20, "bytes in the file, once it is decompressed"},
    {"runs", &runs, 1, 1000, "processes of each kind"},
    {"content", &content, .help = "random bytes, or letters, which compress",
     .names = (const char *const[]){"random", "letters", NULL}},
    {"unsplit", &unsplit, 0, 1, "1 adds processes that load no image"},
    {0},
};

static unsigned char in[BUFFER_BYTES], out[BUFFER_BYTES];

static void fill(size_t bytes, uint32_t *random) {
  for (size_t at = 0; at < bytes; at += sizeof *random) {
    uint32_t word = random_next(random);

    if (content == LETTERS) word = (word & 0x0f0f0f0f) + 0x61616161;
    memcpy(in + at, &word, sizeof word);
  }
}

// gzip ends up storing random bytes as they are. Level 0 does that without the search.
static void write_input(void) {
  const int file = creat(PACKED, 0644), level = content == RANDOM ? 0 : 1;
  uint32_t random = random_stream(0);
  z_stream stream = {0};

  REQUIRE(file >= 0);
  REQUIRE(deflateInit2(&stream, level, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY) == Z_OK);
  for (long left = size; left;) {
    stream.next_in = in;
    stream.avail_in = left < BUFFER_BYTES ? left : BUFFER_BYTES;
    left -= stream.avail_in;
    fill(stream.avail_in, &random);
    do {
      stream.next_out = out;
      stream.avail_out = sizeof out;
      REQUIRE(deflate(&stream, left ? Z_NO_FLUSH : Z_FINISH) != Z_STREAM_ERROR);
      REQUIRE(write(file, out, stream.next_out - out) == stream.next_out - out);
    } while (!stream.avail_out);
  }
  deflateEnd(&stream);
  close(file);
}

static int decompress(bool in_image) {
  const int file = open(PACKED, O_RDONLY), sink = open("/dev/null", O_WRONLY);
  struct salus_layout compartment;
  struct piece piece = {.out = out};
  long status, written = 0;

  REQUIRE(file >= 0 && sink >= 0 && (!in_image || salus_load(&inflater, &compartment) > 0));
  do {
    if (!piece.in_bytes) {
      const ssize_t bytes = read(file, in, sizeof in);

      REQUIRE(bytes > 0);
      piece.in = in;
      piece.in_bytes = bytes;
    }
    piece.out_bytes = sizeof out;
    status =
        in_image ? salus_call(&compartment, INFLATER_RUN, &piece, NULL) : inflate_piece(&piece);
    REQUIRE(status == Z_OK || status == Z_STREAM_END);
    written += write(sink, out, piece.out_bytes);
  } while (status == Z_OK);
  REQUIRE(written == size &&
          (!in_image || salus_call(&compartment, INFLATER_END, NULL, NULL) == 0));
  return 0;
}

// The child has this process's options, and its kind for a name.
static void run(char **argv, char *kind) {
  pid_t child;
  int status;

  argv[0] = kind;
  pinfold_region_begin(kind);
  REQUIRE(posix_spawn(&child, "/proc/self/exe", NULL, NULL, argv, environ) == 0);
  REQUIRE(waitpid(child, &status, 0) == child && status == 0);
  pinfold_region_end(kind);
}

int main(int argc, char **argv) {
  parse_options(argv, options);
  if (!strcmp(argv[0], "unsplit")) return decompress(false);
  if (!strcmp(argv[0], "plain")) REQUIRE(pinfold_turn_isolation_off() == 0);
  if (!strcmp(argv[0], "plain") || !strcmp(argv[0], "compartment")) return decompress(true);

  pin_to_core(0);
  write_input();
  // Each kind comes first as often as the other.
  for (long i = 0; i < 2 * runs; i++) run(argv, (i + 1) / 2 % 2 ? "compartment" : "plain");
  for (long i = 0; i < unsplit * runs; i++) run(argv, "unsplit");
  printf("decompressed %ld bytes %ld times\n", size, (2 + unsplit) * runs);
  return 0;
}
