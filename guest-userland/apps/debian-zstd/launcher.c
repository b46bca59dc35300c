// SPDX-License-Identifier: MIT
// Debian's zstd compresses a file of text, with threads.
#include "../common/command.h"
#include "workload.h"

int main(int argc, char **argv) {
  long size = 4 << 20, threads = 4;
  char count[24];

  parse_options(argv, (struct option_row[]){
                          {"size", &size, 1, 32 << 20, "bytes of text"},
                          {"threads", &threads, 1, 256, "compressing threads, for blocks of 512K"},
                          {0}});
  snprintf(count, sizeof count, "-T%ld", threads);
  compress_text(size, (char *[]){"zstd", "-cq", "-B512K", count, TEXT, NULL},
                (char *[]){"zstd", "-cqd", PACKED, NULL});
  return 0;
}
