// SPDX-License-Identifier: MIT
#include "common.h"

struct session {
  char *name, *key;
};

static void show(struct session *session) {
  shred_enter(1);
  strcpy(ordinary, BAD ? session->key : session->name);  // error: pool data is copied
  shred_exit();
}

int main(int argc, char **argv) {
  struct session *session = malloc(sizeof *session);
  session->name = argv[0];
  shred_enter(1);
  session->key = spool_alloc(32);  // note: the source is allocated here
  shred_exit();
  show(session);
}
