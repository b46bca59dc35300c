// SPDX-License-Identifier: MIT
// The applications' inputs and outputs.
#ifndef FILES_H
#define FILES_H

#include <stddef.h>
#include <stdint.h>

// Words of letters, from the run's seed.
char *make_text(long bytes);

// Only its owner can read it.
void write_file(const char *path, const void *data, size_t bytes);
void write_string(const char *path, const char *text);
// With a NUL behind it. `bytes` may be NULL.
char *read_file(const char *path, size_t *bytes);
void require_contents(const char *path, const void *expected, size_t bytes);

uint32_t checksum(const void *data, size_t bytes);
// Returns the number of bytes.
size_t from_hex(const char *digits, unsigned char *data);

#endif
