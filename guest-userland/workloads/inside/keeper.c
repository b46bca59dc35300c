// SPDX-License-Identifier: MIT
// A compartment that keeps the server's key, and makes MACs with it.
#include "keeper.h"

#include <errno.h>
#include <salus_compartment.h>

#include "../common/mac.c"

static struct mac_key key;
static atomic_flag has_key;

void salus_setup(void) { salus_syscalls_keep(NULL, 0); }

static long set_key(void *argument) {
  struct mac_key **place = argument;
  struct salus_note note;

  if (!salus_is_foreign(place, sizeof *place) || salus_note(&note)) return -EINVAL;
  if (atomic_flag_test_and_set(&has_key)) return -EEXIST;
  *place = memcpy(&key, &note, sizeof key);
  return 0;
}

static long sign(void *argument) {
  volatile struct keeper_job *shared = argument;

  if (!salus_is_foreign(argument, sizeof *shared)) return -EFAULT;
  const struct keeper_job job = *shared;
  if (!salus_is_foreign(job.message, job.bytes)) return -EFAULT;
  shared->tag = mac(&key, job.message, job.bytes);
  return 0;
}

SALUS_ENTRIES([KEEPER_SET_KEY] = set_key, [KEEPER_SIGN] = sign);
