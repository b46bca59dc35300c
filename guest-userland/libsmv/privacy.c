// SPDX-License-Identifier: MIT
// Each process adds a line to a file, and the host reports the words that all lines have.
//
// The line is mapped and edited in place, so it stays true after chroot() or a crash, and with no
// descriptor to spare. A forked child edits its parent's. The host knows only lower-case words and
// whole lines, so until the claim is made, the line is in capitals and has no end.
#include "privacy.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "request.h"
#include "runtime.h"
#include "settings.h"

// Init passes it on.
#define REPORT "/pinfold/private"
// The words are in the order of the parts' bits.
#define UNCLAIMED "MAIN   HEAPS  STACKS "
#define WORD_BYTES 7
#define LINE_BYTES (sizeof UNCLAIMED - 1)
// A space has this bit already, so a word that was withdrawn stays blank.
#define LOWER_CASE 0x20

static atomic_char *line;

static atomic_char *map_new_line(int file) {
  if (write(file, UNCLAIMED, LINE_BYTES) != LINE_BYTES) return NULL;
  const off_t at = lseek(file, 0, SEEK_CUR) - LINE_BYTES, within = at % PAGE;
  const size_t bytes = roundup(within + LINE_BYTES, PAGE);
  atomic_char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, at - within);

  if (pages == MAP_FAILED || smv_request(SMV_OPEN, (long)pages, bytes, 0)) return NULL;
  return pages + within;
}

void privacy_prepare(void) {
  const int saved = errno, file = open(REPORT, O_RDWR | O_APPEND | O_CLOEXEC);

  if (file >= 0) {
    line = map_new_line(file);
    close(file);
  }
  // What libc's malloc() returns is in the main thread's domain.
  privacy_withdraw(settings.share | (settings.share & SHARE_MALLOC ? SHARE_HEAPS : 0));
  // The master's `new` serves from the runtime's heap, or no std::thread could read its function.
  if (plain_new) privacy_withdraw(SHARE_MAIN);
  errno = saved;
}

void privacy_claim(void) {
  if (!line || line[LINE_BYTES - 1] == '\n') return;
  for (size_t at = 0; at < LINE_BYTES - 1; at++) line[at] |= LOWER_CASE;
  line[LINE_BYTES - 1] = '\n';
}

void privacy_withdraw(unsigned parts) {
  for (size_t at = 0; line && at < LINE_BYTES - 1; at++) {
    if (parts & 1 << at / WORD_BYTES) line[at] = ' ';
  }
}
