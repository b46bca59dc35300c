// SPDX-License-Identifier: MIT
// The real minizip and miniunz pack and unpack a file, with the password and its keys in a pool.
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "../common/task.h"

#define TEXT "text"
#define ARCHIVE "text.zip"
#define PASSWORD_BYTES 32

static long size = 256 << 10;
static char *text, password[PASSWORD_BYTES + 1];

static void pack_and_unpack(FILE *description) {
  // The archive holds the file's date, and random bytes whose seed is the time.
  const struct timeval dates[2] = {{.tv_sec = 1000000000}, {.tv_sec = 1000000000}};
  size_t bytes;

  write_file(TEXT, text, size);
  REQUIRE(utimes(TEXT, dates) == 0 && settimeofday(dates, NULL) == 0);
  run_application((char *[]){"minizip", "-o", "-p", password, ARCHIVE, TEXT, NULL});
  REQUIRE(unlink(TEXT) == 0);
  run_application((char *[]){"miniunz", "-p", password, ARCHIVE, NULL});
  require_contents(TEXT, text, size);

  char *archive = read_file(ARCHIVE, &bytes);
  // The first flag of the first header says that the file is encrypted.
  REQUIRE(bytes > 6 && archive[6] & 1);
  fprintf(description, "%zu bytes with the checksum %08x", bytes, checksum(archive, bytes));
  free(archive);
}

int main(int argc, char **argv) {
  parse_options(argv, (struct option_row[]){
                          TASK_OPTIONS, {"size", &size, 1, 16 << 20, "bytes of text"}, {0}});
  uint32_t random = random_stream(1);

  text = make_text(size);
  for (int i = 0; i < PASSWORD_BYTES; i++) password[i] = 'A' + random_below(&random, 26);
  add_secret(password, PASSWORD_BYTES);
  REQUIRE(chdir("/tmp") == 0);
  run_task(pack_and_unpack);
  require_refusal((char *[]){"miniunz", "-o", "-p", "wrong", ARCHIVE, TEXT, NULL}, "with zipfile");
}
