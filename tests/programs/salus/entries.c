// SPDX-License-Identifier: MIT
// Enters a compartment by a call and by a fault, and then jumps just past an entry point.
#include <pinfold/region.h>
#include <salus.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>

SALUS_IMAGE(image, "tally.c");

static sigjmp_buf denied;

static void on_fault(int number) { siglongjmp(denied, 1); }

int main(void) {
  struct salus_layout tally;
  long by_call = 0, by_fault = 0;

  if (salus_load(&image, &tally) < 0) return 1;

  pinfold_region_begin("by call");
  for (int i = 0; i < 10; i++) by_call = salus_call(&tally, i % 2, NULL, NULL);
  pinfold_region_end("by call");

  pinfold_region_begin("by fault");
  for (int i = 0; i < 10; i++) by_fault = salus_entry(&tally, i % 2)(NULL);
  pinfold_region_end("by fault");
  printf("by call: %ld\nby fault: %ld\n", by_call, by_fault);

  long (*beside)(void *) = (void *)((uintptr_t)salus_entry(&tally, 0) + 4);
  signal(SIGSEGV, on_fault);
  if (sigsetjmp(denied, 1))
    puts("beside the entry point: denied");
  else
    printf("beside the entry point: %ld\n", beside(NULL));
  printf("then: %ld\n", salus_entry(&tally, 0)(NULL));
}
