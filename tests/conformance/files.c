// SPDX-License-Identifier: MIT
// Shred-private files.
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "check.h"

enum { A = 1, B = 2, NO_SHRED = -1 };

#define KEY "/tmp/case-102"
#define MARK "trusted.isolation"
#define COPY_OF_PROGRAM "/tmp/case-102-program"

// False for EACCES, and true if the key is there.
static bool can_read(const char *path, int pool) {
  char text[4] = "";

  if (pool != NO_SHRED) CHECK(shred_enter(pool) == 0);
  int file = open(path, O_RDONLY);
  CHECK(file >= 0 ? read(file, text, 3) == 3 && !strcmp(text, "key") : errno == EACCES);
  if (pool != NO_SHRED) CHECK(shred_exit() == 0);
  return file >= 0;
}

// A bit for each of those that can read it, above one that says that this ran.
ROLE(key_reader) {
  return 8 | can_read(KEY, NO_SHRED) << 2 | can_read(KEY, B) << 1 | can_read(KEY, A);
}

static void restart(void) { exec_as("key_reader", NULL); }

static void start_another_program(void) {
  int from = open("/proc/self/exe", O_RDONLY);
  int to = open(COPY_OF_PROGRAM, O_WRONLY | O_CREAT | O_TRUNC, 0700);

  while (sendfile(to, from, NULL, MIB) > 0) continue;
  close(to);
  execl(COPY_OF_PROGRAM, "other", "--role", "key_reader", "0", NULL);
}

static void read_as_another_user(void) { CHECK(setuid(1000) == 0 && can_read(KEY, A)); }

CASE(102, private_files, "a file that a shred opens is its pool's alone, also after a restart") {
  expect_failure(in_user_mode(), "no file is private");
  char text[3];

  need_pools(2);
  unlink(KEY);
  int early = open(KEY, O_RDWR | O_CREAT, 0666);
  CHECK(write(early, "key", 3) == 3 && can_read(KEY, NO_SHRED));
  CHECK(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, early, 0) != MAP_FAILED);
  CHECK(setxattr(KEY, "trusted.other", "", 0, 0) == 0);
  CHECK(status_of(read_as_another_user) == 0 && can_read(KEY, NO_SHRED));

  CHECK(can_read(KEY, A));
  CHECK(!can_read(KEY, NO_SHRED) && !can_read(KEY, B));
  CHECK(open(KEY, O_WRONLY | O_TRUNC) == -1 && errno == EACCES);
  CHECK(pread(early, text, 3, 0) == -1 && errno == EACCES);
  CHECK(pwrite(early, "bad", 3, 0) == -1 && errno == EACCES);
  CHECK(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, early, 0) == MAP_FAILED && errno == EACCES);
  CHECK(fallocate(early, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, 1) && errno == EACCES);
  CHECK(link(KEY, KEY "-link") == 0 && !can_read(KEY "-link", NO_SHRED));
  CHECK(removexattr(KEY, MARK) == -1 && errno == EPERM);
  CHECK(setxattr(KEY, MARK, "2 /program", 10, 0) == -1 && errno == EPERM);

  CHECK(WEXITSTATUS(status_of(restart)) == (8 | 1));
  CHECK(WEXITSTATUS(status_of(start_another_program)) == 8);
  CHECK(can_read(KEY, A));
  CHECK(unlink(KEY) == 0 && unlink(KEY "-link") == 0 && unlink(COPY_OF_PROGRAM) == 0);
}
