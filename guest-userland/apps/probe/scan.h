// SPDX-License-Identifier: MIT
// The paper's memory scraper: a thread that searches its own process for known values.
#ifndef SCAN_H
#define SCAN_H

#include <stdbool.h>
#include <stddef.h>

#include "../common/probe.h"

// Returns false if there are no secrets to search for.
bool scanner_start(void);
// The caller waits meanwhile. Read-only memory is searched only if `everything` is set.
void scanner_look(struct findings *most, bool everything);

// Without malloc, which could overwrite a secret in a freed block. Returns the length, and puts a
// NUL behind it.
size_t read_whole(const char *path, void *buffer, size_t room);

#endif
