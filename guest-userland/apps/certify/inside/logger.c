// SPDX-License-Identifier: MIT
// The logger is the only part that can write. It records what the signer has signed.
#include "part.h"

#define PREFIX "signed "

void salus_setup(void) { salus_syscalls_keep((unsigned[]){SYS_write}, 1); }

static long record(void *job) {
  struct certificate issued;
  struct salus_note digest;
  char line[sizeof PREFIX + sizeof issued.name] = PREFIX;
  const long error = receive_from(SIGNER, job, &digest, &issued);

  if (error) return error;
  memcpy(line + strlen(PREFIX), issued.name, sizeof issued.name);
  long length = strlen(line);
  line[length++] = '\n';
  return salus_syscall(SYS_write, 1, (long)line, length, 0, 0, 0) == length ? 0 : -EIO;
}

SALUS_ENTRIES([HANDLE] = record);
