// SPDX-License-Identifier: MIT
// Starts an application's executable, by a path that also holds in a run on the host.
#ifndef COMMAND_H
#define COMMAND_H

#include <sys/types.h>

// Starts bin/arguments[0]. Its standard output goes to the file `output`, unless that is NULL.
pid_t start_command(char **arguments, const char *output);
// The same, and requires the exit status 0.
void run_command(char **arguments, const char *output);

// Prints the length and the checksum of a file.
void describe_file(const char *path);

// The file that compress_text() gives its first command, and the one that it gives its second.
#define TEXT "text"
#define PACKED "text.packed"
// The region "compress" runs `pack`, and then `unpack` must restore the text. Both must print.
void compress_text(long bytes, char **pack, char **unpack);

#endif
