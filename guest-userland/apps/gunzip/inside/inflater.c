// SPDX-License-Identifier: MIT
// A compartment for a parser of hostile input: zlib's inflate(), with no system call.
#define SALUS_STACKS 1
#include "inflater.h"

#include <salus_compartment.h>

void salus_setup(void) { salus_syscalls_keep(NULL, 0); }

static long run(void *argument) {
  volatile struct piece *shared = argument;

  if (!salus_is_foreign(argument, sizeof *shared)) return Z_STREAM_ERROR;
  struct piece piece = *shared;
  if (!salus_is_foreign(piece.in, piece.in_bytes) || !salus_is_foreign(piece.out, piece.out_bytes))
    return Z_STREAM_ERROR;
  const long status = inflate_piece(&piece);
  *shared = piece;
  return status;
}

static long end(void *unused) { return salus_destroy(0); }

SALUS_ENTRIES([INFLATER_RUN] = run, [INFLATER_END] = end);
