// SPDX-License-Identifier: MIT
// The real pigz, a parallel gzip, compresses a file of text.
#include "../common/command.h"
#include "workload.h"

int main(int argc, char **argv) {
  long size = 1 << 20, threads = 4;
  char count[24];

  parse_options(argv, (struct option_row[]){
                          {"size", &size, 1, 32 << 20, "bytes of text"},
                          {"threads", &threads, 1, 256, "compressing threads, for blocks of 128K"},
                          {0}});
  snprintf(count, sizeof count, "-p%ld", threads);
  compress_text(size, (char *[]){"pigz", "-cn", count, TEXT, NULL},
                (char *[]){"pigz", "-cd", count, PACKED, NULL});
  return 0;
}
