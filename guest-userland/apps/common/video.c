// SPDX-License-Identifier: MIT
#include "video.h"

#include <stdbool.h>

#include "workload.h"

static uint8_t texture(uint32_t scene, int x, int y) {
  uint32_t tile = scene + x / 8 * 7919u + y / 8 * 104729u;

  return random_below(&tile, 160) + (x + y) % 64;
}

void draw_frame(uint8_t *frame, int width, int height, int number) {
  const uint32_t scene = random_stream(0);
  uint8_t *colours = frame + width * height;

  for (int y = 0; y < height; y++) {
    for (int x = 0; x < width; x++) {
      const int across = x - 3 * number % width;
      const bool in_block = across >= 0 && across < 24 && y / 24 == 1;

      *frame++ = in_block ? texture(~scene, across, y) : texture(scene, x + number, y + number / 2);
    }
  }
  for (int i = 0; i < width * height / 2; i++) colours[i] = 96 + (i % (width / 2) + number) % 64;
}
