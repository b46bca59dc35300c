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

static void exec_copy_as(const char *role) {
  int from = open("/proc/self/exe", O_RDONLY);
  int to = open(COPY_OF_PROGRAM, O_WRONLY | O_CREAT | O_TRUNC, 0700);

  while (sendfile(to, from, NULL, MIB) > 0) continue;
  close(to);
  execl(COPY_OF_PROGRAM, "other", "--role", role, "0", NULL);
}

static void start_another_program(void) { exec_copy_as("key_reader"); }

static void read_as_another_user(void) {
  CHECK(setgid(1000) == 0 && setuid(1000) == 0 && can_read(KEY, A));
}

CASE(102, private_files, "a secret's file is its pool's alone, also after a restart") {
  expect_failure(in_user_mode(), "no file is private");
  char text[3];

  need_pools(2);
  unlink(KEY);
  int early = open(KEY, O_RDWR | O_CREAT, 0640);
  CHECK(write(early, "key", 3) == 3 && can_read(KEY, NO_SHRED));
  CHECK(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, early, 0) != MAP_FAILED);
  CHECK(setxattr(KEY, "trusted.other", "", 0, 0) == 0);
  CHECK(fchown(early, 0, 1000) == 0);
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

#define SCRIPT "/tmp/case-154"

static void write_script(void) {
  unlink(SCRIPT);
  int file = open(SCRIPT, O_WRONLY | O_CREAT, 0644);
  CHECK(write(file, "key", 3) == 3 && close(file) == 0);
}

// False for EACCES.
static bool loads_into_pool(int pool, int flags) {
  CHECK(shred_enter(pool) == 0);
  char *text = spool_alloc(4);
  int file = open(SCRIPT, flags);
  CHECK(file >= 0 ? read(file, text, 3) == 3 && !strcmp(text, "key") : errno == EACCES);
  // Neither of these takes anything out of the pool.
  CHECK(file < 0 || (read(file, &(char){0}, 1) == 0 && pread(file, &(char){0}, 1, 3) == 0));
  CHECK(shred_exit() == 0);
  return file >= 0;
}

ROLE(script_reader) { return 2 | loads_into_pool(B, O_RDONLY); }

static void load_in_another_program(void) { exec_copy_as("script_reader"); }

CASE(154, shared_files, "a public file is shared once a second pool or ordinary memory has it") {
  need_pools(2);
  write_script();
  CHECK(can_read(SCRIPT, A) && can_read(SCRIPT, NO_SHRED) && can_read(SCRIPT, B));
  write_script();
  CHECK(loads_into_pool(A, O_RDONLY) && loads_into_pool(B, O_RDONLY));
  CHECK(loads_into_pool(A, O_RDONLY) && can_read(SCRIPT, NO_SHRED));
  // There, no file is private.
  if (in_user_mode()) return;

  write_script();
  CHECK(loads_into_pool(A, O_RDONLY) && !can_read(SCRIPT, NO_SHRED));
  CHECK(WEXITSTATUS(status_of(load_in_another_program)) == 2);
  CHECK(!loads_into_pool(B, O_RDWR) && !loads_into_pool(B, O_RDONLY | O_EXCL));

  // Each of these makes a claim final, on a new file and on one that has been read or shared.
  for (int readers = 0; readers <= 2; readers++) {
    for (int i = 0; i < 2; i++) {
      write_script();
      for (int pool = A; pool < A + readers; pool++) CHECK(loads_into_pool(pool, O_RDONLY));
      CHECK(loads_into_pool(A, i ? O_RDWR : O_RDONLY | O_EXCL) && can_read(SCRIPT, A));
      CHECK(!can_read(SCRIPT, B) && !can_read(SCRIPT, NO_SHRED));
    }
  }
  CHECK(unlink(SCRIPT) == 0 && unlink(COPY_OF_PROGRAM) == 0);
}
