// SPDX-License-Identifier: MIT
// Between a driver and the probe that it preloads into an application.
#ifndef PROBE_H
#define PROBE_H

#define PROBE_LIBRARY "/bin/probe.so"
// If this file exists, the probe searches for what it holds. Otherwise it measures memory. It is
// pieces of secrets with every bit inverted, so that the probe cannot find its own copy.
#define PROBE_SECRETS "/tmp/probe-secrets"
#define PIECE_BYTES 16
#define MAX_PIECES 128
// Each process appends a struct findings as it exits.
#define PROBE_FINDINGS "/tmp/probe-findings"

// But for `looks`, each is the most that any one look found.
struct findings {
  long looks;
  // A pool's pages are pinned, and Linux does not count them as resident.
  long total_kib, pinned_kib;
  long pieces, refused_pages;
};

#endif
