// SPDX-License-Identifier: MIT
// Pictures for a video coder: a textured scene that drifts, with a block that crosses it.
#ifndef VIDEO_H
#define VIDEO_H

#include <stdint.h>

// The format is planar YUV 4:2:0.
#define FRAME_BYTES(width, height) ((width) * (height) * 3 / 2)

void draw_frame(uint8_t *frame, int width, int height, int number);

#endif
