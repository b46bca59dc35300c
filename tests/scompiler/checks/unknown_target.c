// SPDX-License-Identifier: MIT
#include "common.h"

#if !BAD
SHRED_CALLABLE
#endif
void hook(void) {}

int main(int argc, char **argv) {
  printf("%p\n", hook);
  void (*call)(void) = (void (*)(void))strtoul(argv[1], NULL, 0);
  shred_enter(1);
  call();  // warning: no target of this call is known
  shred_exit();
}
