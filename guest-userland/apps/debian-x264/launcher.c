// SPDX-License-Identifier: MIT
// x264 codes a video as H.264, with threads.
#include <stdlib.h>

#include "../common/command.h"
#include "../common/files.h"
#include "../common/video.h"
#include "workload.h"

#define WIDTH 352
#define HEIGHT 288
#define RESOLUTION "352x288"

int main(int argc, char **argv) {
  const long bytes = FRAME_BYTES(WIDTH, HEIGHT);
  long frames = 8, threads = 4;
  char count[24];

  parse_options(argv, (struct option_row[]){{"frames", &frames, 1, 200, "frames of " RESOLUTION},
                                            {"threads", &threads, 1, 16, "coding threads"},
                                            {0}});
  uint8_t *video = malloc(frames * bytes);
  REQUIRE(video);
  for (int i = 0; i < frames; i++) draw_frame(video + i * bytes, WIDTH, HEIGHT, i);
  write_file("video.yuv", video, frames * bytes);
  snprintf(count, sizeof count, "%ld", threads);

  pinfold_region_begin("encode");
  run_command((char *[]){"x264", "--quiet", "--no-progress", "--preset", "veryfast", "--qp", "26",
                         "--threads", count, "--input-res", RESOLUTION, "-o", "video.264",
                         "video.yuv", NULL},
              NULL);
  pinfold_region_end("encode");
  describe_file("video.264");
  return 0;
}
