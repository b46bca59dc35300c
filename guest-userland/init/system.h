// SPDX-License-Identifier: MIT
#ifndef INIT_SYSTEM_H
#define INIT_SYSTEM_H

// Opens the channel, and does what a distribution's boot does for an ordinary program.
// docs/reference/guest.md describes the result.
void prepare_system(void);

void seed_random_numbers(const char *seed);
// Takes settings.large_files. The module inputs.ko has the file system.
void mount_large_files(char **pairs);

#endif
