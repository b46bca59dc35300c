// SPDX-License-Identifier: MIT
// It runs the same with compartments and in their baseline, but for whether it can reach inside.
#include <assert.h>
#include <errno.h>
#include <salus.h>
#include <stdio.h>
#include <unistd.h>

enum { TOIL, COUNT, END };

SALUS_IMAGE(image, "toiler.c");

int main(void) {
  struct salus_layout first, clone;
  int scratch[2];
  long *inside;

  assert(salus_load(&image, &first) > 0 && salus_call(&first, TOIL, NULL, NULL) == 0);
  // Each clone starts from zeros, even in the place of the last.
  for (int i = 0; i < 3; i++) {
    assert(salus_clone(&first, &clone) > 0 && salus_call(&clone, COUNT, &inside, NULL) == 1);
    assert(salus_entry(&clone, COUNT)(&inside) == 2 && salus_layout(inside, NULL) == clone.id);
    assert(salus_call(&clone, END, NULL, NULL) == 2);
    assert(salus_call(&clone, COUNT, &inside, NULL) == -ESRCH);
  }
  assert(salus_call(&first, COUNT, &inside, NULL) == 1 && !pipe(scratch));
  puts(write(scratch[1], inside, 1) == 1 ? "reached" : "refused");
  return salus_entry(&first, END)(NULL) != 1;
}
