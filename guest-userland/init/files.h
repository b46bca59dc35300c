// SPDX-License-Identifier: MIT
// The small text files that init reads and writes: its own settings, and the kernel's.
#ifndef INIT_FILES_H
#define INIT_FILES_H

#include <stdbool.h>
#include <stddef.h>

// Returns `text`, with as much of the file as fits. It is empty if there is no such file.
char *read_text(const char *path, char *text, size_t room);

// Returns the number after `label` at the start of a line, or `absent`.
long read_number(const char *path, const char *label, long absent);

// Writes a setting of the kernel's, unless this kernel does not have it.
void write_setting(const char *path, const char *value);

#endif
