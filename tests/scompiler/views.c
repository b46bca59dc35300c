// SPDX-License-Identifier: MIT
// libsmv opens libc's variables to every view, and must not take the program's for those.
#include <smv_lib.h>

#include "expect.h"

static char data[3 * 4096] = "initialised", zeros[3 * 4096];

static void *look(void *unused) {
  return (void *)(uintptr_t)(is_hidden(data + 4096) && is_hidden(zeros + 4096));
}

static bool hidden_from_a_view(void) {
  pthread_t thread;
  void *hidden;
  EXPECT(smvthread_create(NEW_SMV, &thread, look, NULL) > 0 && !pthread_join(thread, &hidden));
  return hidden;
}

int main(void) {
  EXPECT(!smv_main_init(0) && hidden_from_a_view() && !look(opaque(data)) &&
         !*(char *)opaque(zeros));
  puts("done");
}
