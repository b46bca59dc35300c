// SPDX-License-Identifier: MIT
// x264's library codes a video as H.264, with its heap in a pool. A step is a frame.
#include <stdint.h>
#include <x264.h>

#include "../common/files.h"
#include "../common/video.h"
#include "workload.h"

#define WIDTH 128
#define HEIGHT 96

struct state {
  x264_t *coder;
  // Its planes follow one another.
  x264_picture_t picture;
};

static void prepare(void *memory, uint32_t *random) {
  struct state *state = memory;
  x264_param_t settings;

  // With this tuning, each frame comes out in the step that brings it in.
  REQUIRE(x264_param_default_preset(&settings, "veryfast", "zerolatency") == 0);
  settings.i_width = WIDTH, settings.i_height = HEIGHT;
  settings.i_threads = 1, settings.i_log_level = X264_LOG_ERROR;
  // Without its assembly code, it does the same work on every processor.
  settings.cpu = 0;
  settings.rc.i_rc_method = X264_RC_CQP, settings.rc.i_qp_constant = 26;
  REQUIRE(state->coder = x264_encoder_open(&settings));
  REQUIRE(x264_picture_alloc(&state->picture, X264_CSP_I420, WIDTH, HEIGHT) == 0);
}

static uint32_t step(void *memory, uint32_t *random) {
  struct state *state = memory;
  x264_picture_t coded;
  x264_nal_t *units;
  int count;

  draw_frame(state->picture.img.plane[0], WIDTH, HEIGHT, state->picture.i_pts++);
  const int bytes = x264_encoder_encode(state->coder, &units, &count, &state->picture, &coded);
  REQUIRE(bytes > 0);
  return checksum(units->p_payload, bytes);
}

int main(int argc, char **argv) {
  return run_kernel(argv, &(struct kernel){sizeof(struct state), 50, prepare, step});
}
