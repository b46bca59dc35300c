/* SPDX-License-Identifier: MIT */
#ifndef SALUS_IMAGE_FILE_H
#define SALUS_IMAGE_FILE_H

#include <stdbool.h>
#include <stddef.h>

/*
 * If `image` is among the constants of the program or of a library, maps those pages of its file
 * at `start`, shared and executable. Returns false if they are not there or differ from `image`.
 */
bool image_file_map(void *start, const void *image, size_t bytes);

#endif
