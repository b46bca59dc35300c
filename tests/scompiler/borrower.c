// SPDX-License-Identifier: MIT
// The plug-in of lender.c.
#include "expect.h"

#if BORROWS
SHRED_BORROW(1);
#endif

int judge(const char *key) {
  int verdict = shred_enter(1);
  if (verdict) return verdict;
  verdict = is_hidden(key) ? -EFAULT : *key == 'k';
  shred_exit();
  return verdict;
}
