// SPDX-License-Identifier: MIT
// A player decodes frames into shared memory, and a display in another process takes them.
// With --variants, only the player runs under the monitor.
#include <mvee.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "workload.h"

#define BUFFERS 2
// The player's descriptors, and the variable that tells it who it is.
enum { SCREEN = 10, READY, SHOWN };
#define PLAYER "VIDEO_PLAYER"

static long width = 320, height = 180, frames = 8, warmup = BUFFERS, subtitles;

struct decoder {
  uint32_t *picture, *previous, random;
};

static size_t frame_bytes(void) { return width * height * sizeof(uint32_t); }

static struct decoder new_decoder(void) {
  struct decoder d = {calloc(1, frame_bytes()), calloc(1, frame_bytes()), random_stream(0)};

  REQUIRE(d.picture && d.previous);
  return d;
}

static uint32_t average(uint32_t a, uint32_t b) { return (a & b) + ((a ^ b) >> 1 & 0x7f7f7f7f); }

// Each row is predicted from the last frame, at half-pixel precision, and gets a residual.
static void decode(struct decoder *d) {
  uint32_t *const previous = d->picture;

  d->picture = d->previous, d->previous = previous;
  for (long y = 0; y < height; y++) {
    const uint32_t *upper = previous + random_below(&d->random, height - 1) * width;

    for (long x = 0; x < width; x++) {
      const uint32_t residual = random_next(&d->random) & 0x0f0f0f0f;

      d->picture[y * width + x] = average(upper[x], upper[x + width]) + residual;
    }
  }
}

// As in mplayer, text is blended into the frame where it lies, pixel by pixel.
static void present(uint32_t *frame, const struct decoder *d) {
  memcpy(frame, d->picture, frame_bytes());
  for (long y = height * 8 / 10; subtitles && y < height * 9 / 10; y++) {
    for (long x = width / 8; x < width * 7 / 8; x++) {
      if ((x / 2 + y / 3) % 3 == 0) frame[y * width + x] = average(frame[y * width + x], ~0u);
    }
  }
}

static uint32_t checksum(uint32_t sum, const uint32_t *frame) {
  for (long i = 0; i < width * height; i++) sum = (sum << 1 | sum >> 31) + frame[i];
  return sum;
}

static uint32_t *map_screen(void) {
  void *screen = mmap(NULL, BUFFERS * frame_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, SCREEN, 0);

  REQUIRE(screen != MAP_FAILED);
  return screen;
}

// It tells when it has started, and when each frame is ready.
static int play(void) {
  struct decoder d = new_decoder();
  uint32_t *screen = map_screen();
  char token = 0;

  REQUIRE(write(READY, &token, 1) == 1);
  for (long i = 0; i < warmup + frames; i++) {
    decode(&d);
    REQUIRE(i < BUFFERS || read(SHOWN, &token, 1) == 1);
    present(screen + i % BUFFERS * width * height, &d);
    REQUIRE(write(READY, &token, 1) == 1);
  }
  return 0;
}

static uint32_t display(int ready, int shown) {
  const uint32_t *screen = map_screen();
  uint32_t sum = 0;
  char token;

  for (long done = 0; done <= warmup + frames && read(ready, &token, 1) == 1; done++) {
    if (done == warmup) pinfold_region_begin("frames");
    if (done == warmup + frames) pinfold_region_end("frames");
    if (!done) continue;
    sum = checksum(sum, screen + (done - 1) % BUFFERS * width * height);
    REQUIRE(write(shown, &token, 1) == 1);
  }
  return sum;
}

static uint32_t expected_checksum(void) {
  struct decoder d = new_decoder();
  uint32_t *frame = malloc(frame_bytes()), sum = 0;

  REQUIRE(frame);
  for (long i = 0; i < warmup + frames; i++) {
    decode(&d);
    present(frame, &d);
    sum = checksum(sum, frame);
  }
  return sum;
}

int main(int argc, char **argv) {
  int ready[2], shown[2], status;

  parse_options(argv, (struct option_row[]){{"width", &width, 16, 3840, "pixels"},
                                            {"height", &height, 16, 2160, "pixels"},
                                            {"frames", &frames, 1, 1 << 20, "that are timed"},
                                            {"warmup", &warmup, 0, 1 << 20, "frames before those"},
                                            {"subtitles", &subtitles, 0, 1, "1 on every frame"},
                                            {0}});
  if (getenv(PLAYER)) return play();
  REQUIRE(dup2(memfd_create("screen", 0), SCREEN) == SCREEN && !pipe(ready) && !pipe(shown));
  REQUIRE(ftruncate(SCREEN, BUFFERS * frame_bytes()) == 0);
  const pid_t player = fork();

  REQUIRE(player >= 0);
  if (!player) {
    REQUIRE(dup2(ready[1], READY) == READY && dup2(shown[0], SHOWN) == SHOWN);
    REQUIRE(!setenv(PLAYER, "", 1) && !mvee_exec(argv));
  }
  close(ready[1]);
  const uint32_t sum = display(ready[0], shown[1]);

  REQUIRE(waitpid(player, &status, 0) == player && WIFEXITED(status));
  if (status) return WEXITSTATUS(status);
  REQUIRE(sum == expected_checksum());
  printf("%ld frames, checksum %08x\n", frames, sum);
}
