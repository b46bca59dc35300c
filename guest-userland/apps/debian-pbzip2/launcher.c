// SPDX-License-Identifier: MIT
// Debian's pbzip2, a parallel bzip2, compresses a file of text.
#include "../common/command.h"
#include "workload.h"

int main(int argc, char **argv) {
  long size = 800000, threads = 4;
  char count[24];

  parse_options(argv, (struct option_row[]){{"size", &size, 1, 32 << 20, "bytes of text"},
                                            {"threads", &threads, 1, 256,
                                             "compressing threads, for blocks of 100,000 bytes"},
                                            {0}});
  snprintf(count, sizeof count, "-p%ld", threads);
  compress_text(size, (char *[]){"pbzip2", "-c1", "-b1", count, TEXT, NULL},
                (char *[]){"pbzip2", "-cd", count, PACKED, NULL});
  return 0;
}
