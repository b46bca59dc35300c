// SPDX-License-Identifier: MIT
#include "kept.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "channel.h"

// docs/guide/programs.md states these.
#define LIMIT_BYTES (16 << 20)
#define LIMIT_FILES 1000
#define OVER_LIMIT "the kept files would be over the limit of 16 MiB or 1,000 files"

static long room = LIMIT_BYTES, files_left = LIMIT_FILES;

static void send_string(enum frame kind, const char *text) {
  channel_send(kind, text, strlen(text) + 1);
}

static void refuse(const char *path, const char *reason) {
  static int refusals;

  if (refusals++ >= LIMIT_FILES) return;
  send_string(FRAME_NOT_KEPT, path);
  send_string(FRAME_NOT_KEPT, reason);
}

static void send_file(const char *path, off_t size) {
  if (size > room || !files_left) return refuse(path, OVER_LIMIT);
  const int file = open(path, O_RDONLY | O_NONBLOCK);
  char buffer[16384];
  long sent = 0, length;

  if (file < 0) return refuse(path, strerror(errno));
  // A file in /proc has more than its size says.
  while ((length = read(file, buffer, sizeof buffer)) > 0 && sent + length <= room) {
    channel_send(FRAME_KEPT_BYTES, buffer, length);
    sent += length;
  }
  if (length) refuse(path, length < 0 ? strerror(errno) : OVER_LIMIT);
  close(file);
  room -= sent;
  files_left--;
  // Half a file gets no name.
  channel_print(FRAME_KEPT_FILE, "%ld ", sent);
  send_string(FRAME_KEPT_FILE, length ? "" : path);
}

static int by_name(const FTSENT **one, const FTSENT **other) {
  return strcmp((*one)->fts_name, (*other)->fts_name);
}

void send_kept(char **paths) {
  if (!*paths) return;
  FTS *walk = fts_open(paths, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_XDEV, by_name);

  for (FTSENT *each; walk && (each = fts_read(walk));) {
    switch (each->fts_info) {
      case FTS_D:
      case FTS_DP: break;
      case FTS_F: send_file(each->fts_path, each->fts_statp->st_size); break;
      case FTS_NS:
      case FTS_DNR:
      case FTS_ERR: refuse(each->fts_path, strerror(each->fts_errno)); break;
      default: refuse(each->fts_path, "it is not a regular file");
    }
  }
}
