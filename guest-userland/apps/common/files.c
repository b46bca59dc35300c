// SPDX-License-Identifier: MIT
#include "files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "workload.h"

#define VOCABULARY 4096

// Words whose letters follow from their numbers. Low numbers are the most frequent.
char *make_text(long bytes) {
  uint32_t random = random_stream(0);
  char *text = malloc(bytes);

  REQUIRE(text);
  for (long at = 0; at < bytes;) {
    uint32_t word = 1 + random_below(&random, 1 + random_below(&random, VOCABULARY));

    for (int left = 2 + word % 8; left && at < bytes; left--) {
      text[at++] = 'a' + random_below(&word, 26);
    }
    if (at < bytes) text[at++] = ' ';
  }
  return text;
}

void write_file(const char *path, const void *data, size_t bytes) {
  // A shred may have made the old one private.
  unlink(path);
  int file = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);

  REQUIRE(file >= 0 && write(file, data, bytes) == (ssize_t)bytes && close(file) == 0);
}

void write_string(const char *path, const char *text) { write_file(path, text, strlen(text)); }

char *read_file(const char *path, size_t *bytes) {
  int file = open(path, O_RDONLY);
  struct stat status;

  REQUIRE(file >= 0 && fstat(file, &status) == 0);
  char *data = calloc(status.st_size + 1, 1);
  REQUIRE(data && read(file, data, status.st_size) == status.st_size);
  close(file);
  if (bytes) *bytes = status.st_size;
  return data;
}

void require_contents(const char *path, const void *expected, size_t bytes) {
  size_t length;
  char *data = read_file(path, &length);

  REQUIRE(length == bytes && memcmp(data, expected, bytes) == 0);
  free(data);
}

// FNV-1a.
uint32_t checksum(const void *data, size_t bytes) {
  uint32_t sum = 2166136261;

  for (const uint8_t *at = data; bytes--; at++) sum = (sum ^ *at) * 16777619;
  return sum;
}

size_t from_hex(const char *digits, unsigned char *data) {
  size_t bytes = strlen(digits) / 2;

  for (size_t i = 0; i < bytes; i++) REQUIRE(sscanf(digits + 2 * i, "%2hhx", &data[i]) == 1);
  return bytes;
}
