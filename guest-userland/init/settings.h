// SPDX-License-Identifier: MIT
#ifndef INIT_SETTINGS_H
#define INIT_SETTINGS_H

// All that differs between runs of the same files. Each list ends with NULL.
struct settings {
  const char *seed;
  // How long after a tick of the kernel's timer the program starts.
  long phase_ns;
  // Pairs of a module's file and its parameters.
  char **modules;
  char **arguments, **environment;
  // The file for the program's standard input.
  const char *input;
  // Pairs of a large file's path and the source of its mount.
  char **large_files;
  // The files and folders that go back to the host.
  char **kept;

  // If the first list is not empty, the program is a server, and this is its load.
  char **client_arguments, **client_environment;
  const char *client_file;
  // The last so many cores are the client's.
  int client_cores;
  // The server is ready once it listens on this, or with 0 on any.
  int port;
};

struct settings read_settings(void);

#endif
