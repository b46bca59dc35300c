// SPDX-License-Identifier: MIT
// A program and three builds of borrower.c, of which only one both borrows and is lent to.
#include <dlfcn.h>
#include <fcntl.h>

#include "expect.h"

SHRED_LEND(1, "/friend.so");
SHRED_LEND(1, "/modest.so");

static char *key;

static int ask(const char *plugin) {
  void *loaded = dlopen(plugin, RTLD_NOW);
  EXPECT(loaded);
  return ((int (*)(const char *))dlsym(loaded, "judge"))(key);
}

int main(void) {
  shred_enter(1);
  key = spool_alloc(8);
  *key = 'k';
  shred_exit();

  // The loan is to the file that had the name at the first shred.
  EXPECT(open("/friend.so", O_WRONLY) == -1 && errno == ETXTBSY);
  EXPECT(!rename("/friend.so", "/moved.so") && !rename("/stranger.so", "/friend.so"));
  EXPECT(ask("/moved.so") == 1);
  EXPECT(ask("/friend.so") == -EACCES);
  // Its pool 1 is another.
  EXPECT(ask("/modest.so") == -EFAULT);
  puts("done");
}
