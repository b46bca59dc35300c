// SPDX-License-Identifier: MIT
// Linked into a program or preloaded, this stands for its call of smv_main_init().
#include <err.h>
#include <smv_lib.h>

#include "settings.h"

// A program that was to be protected must not run without.
__attribute__((constructor(102))) static void start_views(void) {
  struct settings wanted;

  if (settings_read(&wanted)) errx(127, "SMV_SHARE takes main, heaps, stacks, malloc or none");
  if (smv_main_init(wanted.share & SHARE_MAIN)) err(127, "smv_main_init");
}
